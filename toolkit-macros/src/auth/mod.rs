//! Tells which names carry a credential or the caller's identity.
//!
//! A name is read as an English noun phrase. Its last word says what the value is (`token_count`
//! is a count, `github_token` a token) and the words before say what kind (`page_token`).

#[cfg(test)]
mod tests;

/// Each list is words between spaces.
struct Words(&'static str);

impl Words {
    fn has(&self, word: &str) -> bool {
        self.0.split(' ').any(|it| it == word)
    }

    fn any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    fn ends(&self, words: &[&str]) -> bool {
        words.last().is_some_and(|word| self.has(word))
    }
}

/// Last words that only say how the value is written: `password_hash` is still a password.
const FORMS: Words = Words(
    "value val str string text plain plaintext raw header b64 base64 hex hash hashed digest pem json jar data \
     bytes blob content contents payload encrypted encoded list override param input confirm confirmation again opt \
     values headers repeat old new material",
);
/// A first word that makes the name a flag or a quantity: `has_password`, `max_tokens`.
const FLAGS: Words = Words(
    "is has have needs require requires include includes exclude show hide mask redact use uses allow allows \
     enable disable accept generate rotate scan num max min total count n",
);
/// What follows these only qualifies the word before them: `token_for_github`.
const PREPOSITIONS: Words = Words("for of per to from");

const SECRETS: Words = Words(
    "password passwd pwd pw passphrase passcode passkey secret credential cred jwt cookie authorization \
     authorisation authentication auth authn authz oauth bearer otp totp hotp csrf xsrf cvv cvc dsn \
     sessid psk passw pword pswd kubeconfig keytab",
);
/// Before one of `SECRETS`, these make it something else.
const EVERYDAY: Words =
    Words("prior fortune chip chocolate trade top work travel message academic professional flag");
/// Last words that stand for everything about what precedes them: `auth_info`, `login_details`.
const BUNDLES: Words = Words("info details context ctx claims config params");

/// Last before `token`, these make it a place in a list, whatever the list is of.
const PAGING: Words = Words(
    "page paging pagination next prev previous continuation continue cursor marker offset skip after before",
);
/// A token is a credential, unless it is for paging, language, money or ordering.
const OTHER_TOKENS: Words = Words(
    "sync resume scroll delta checkpoint forward backward first last separator sep delimiter cls native gas \
     collateral staking lp dedup deduplication fencing start \
     starting end stop eos bos pad unk mask special input output prompt completion reasoning cached max min \
     search word text lexer crypto erc nft base quote source target from to sell buy swap reward governance \
     design color idempotency cancellation cancel change concurrency version",
);
/// A key is a lookup, unless it is of one of these kinds, or a service's.
const KEYS: Words = Words(
    "api secret private priv access signing encryption decryption crypto ssh gpg pgp rsa aes hmac tls ssl \
     license licence master auth authorization authentication oauth jwt bearer session client app application \
     subscription consumer service account admin root deploy developer shared security webhook recovery \
     activation integration wallet personal sas wifi wpa wep decrypt encrypt sign unlock cert certificate \
     symmetric sa function functions",
);
/// These keys are no secret, whichever service they belong to.
const LOOKUPS: Words = Words(
    "public pub object project issue idempotency tag label cache sort partition primary foreign metric field s3",
);
const SERVICES: Words = Words(
    "openai anthropic gemini google aws azure gcp github gh gitlab stripe slack twilio sendgrid mailgun \
     datadog cloudflare huggingface hf supabase firebase algolia mapbox maps notion shopify groq mistral \
     cohere claude deepseek openrouter perplexity pinecone elevenlabs replicate serpapi tavily openweather \
     airtable hubspot salesforce zendesk discord telegram paypal plaid mailchimp postmark sentry \
     pagerduty newrelic vercel heroku netlify npm pypi youtube twitter binance coinbase",
);
const CODES: Words = Words(
    "auth authorization oauth otp totp mfa 2fa verification recovery backup access security pass secret login reset \
     sms authentication authenticator unlock",
);
const PINS: Words = Words(
    "card atm bank account user login security secret sim wallet new old current access auth",
);
const STORES: Words =
    Words("db database postgres pg mysql mongo mongodb redis amqp smtp imap ftp proxy");
/// A pass is a ticket or a round of work, unless it is one of these, or a store's.
const PASSES: Words =
    Words("user admin root login new old current confirm keystore key ssh sftp ldap wifi auth");

const IDS: Words = Words("id uuid guid identifier pk arn");
/// What else singles out a person, once the name has said that it is the caller.
const TRAITS: Words =
    Words("name username email slug login handle role scope permission claim context ctx info");
const RIGHTS: Words = Words("role roles permissions scopes claims privileges");
/// Words that point at whoever is making the call.
const SELVES: Words = Words(
    "current acting active authenticated authed authorized auth logged signed calling caller requesting \
     requester invoking effective session my own self impersonated",
);
const PARTIES: Words = Words(
    "user org organization organisation principal account customer member workspace team company role identity username email uid subject",
);
const PRIVILEGES: Words = Words(
    "admin administrator sysadmin superuser superadmin root sudo staff moderator authenticated authorized \
     privileged elevated",
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Carries {
    Credential,
    Identity,
}

pub(crate) fn classify(name: &str) -> Option<Carries> {
    let words = words(name);
    let mut words: Vec<_> = words.iter().flat_map(|word| unglue(word)).collect();
    // A field repeats the last word of what holds it, as in `ApiKey { key }`.
    words.dedup();
    if is_privilege(&words) {
        return Some(Carries::Identity);
    }
    if words.len() > 1 && FLAGS.has(words[0]) {
        return None;
    }
    if let Some(at) = words.iter().skip(1).position(|word| PREPOSITIONS.has(word)) {
        words.truncate(at + 1);
    }
    let connects = matches!(
        words[..],
        [.., "connection" | "conn", "string" | "str" | "uri" | "url"]
    );
    while words.len() > 1 && FORMS.ends(&words) {
        words.pop();
    }
    let (head, kind) = words.split_last()?;
    if connects || is_credential(head, kind) {
        Some(Carries::Credential)
    } else {
        is_identity(head, kind).then_some(Carries::Identity)
    }
}

fn is_credential(head: &str, kind: &[&str]) -> bool {
    let guards = |kind: &[&str]| KEYS.ends(kind) || SERVICES.any(kind) || SECRETS.ends(kind);
    match head {
        "token" if PAGING.ends(kind) => false,
        "token" => {
            !OTHER_TOKENS.any(kind) && !PAGING.any(kind)
                || SECRETS.any(kind)
                || guards(kind) && !OTHER_TOKENS.ends(kind)
                || kind.ends_with(&["refresh"])
        }
        // Bare `tokens` are nearly always a language model's.
        "tokens" => guards(kind) || matches!(kind, [.., "refresh" | "id"]),
        "key" | "keys" => {
            (guards(kind) || FORMS.ends(kind) && guards(&kind[..kind.len() - 1]))
                && !LOOKUPS.ends(kind)
        }
        "code" | "codes" => {
            CODES.ends(kind) || matches!(kind, [.., "one", "time"] | [.., "two", "factor"])
        }
        "pin" => PINS.ends(kind) || kind.ends_with(&["one", "time"]),
        "jwk" => kind.ends_with(&["private"]),
        "pass" => kind.is_empty() || STORES.ends(kind) || PASSES.ends(kind),
        "pat" => kind.is_empty() || SERVICES.ends(kind),
        "url" | "uri" => STORES.ends(kind) && kind != ["proxy"],
        "phrase" => matches!(
            kind,
            [.., "pass" | "seed" | "recovery" | "secret" | "mnemonic"]
        ),
        "answer" | "answers" => matches!(kind, [.., "security" | "secret"]),
        "seed" => Words("wallet totp otp mfa 2fa secret mnemonic").ends(kind),
        "words" => matches!(kind, [.., "recovery" | "mnemonic"]),
        "ticket" => Words("auth session kerberos sso login").ends(kind),
        "response" => kind.ends_with(&["saml"]),
        "base" => kind.ends_with(&["secret", "key"]),
        "sid" => is_own(kind) || kind.ends_with(&["session"]),
        _ if BUNDLES.has(head) => {
            matches!(
                kind,
                [
                    ..,
                    "auth" | "authentication" | "oauth" | "jwt" | "credential" | "credentials"
                ]
            ) || matches!(
                (kind, head),
                ([.., "login"], "info" | "details") | ([.., "security"], "context")
            )
        }
        "word" => kind.ends_with(&["pass"]),
        "mnemonic" => matches!(kind, [] | [.., "wallet"]),
        "assertion" => matches!(kind, [.., "saml" | "client" | "jwt"]),
        "signature" => matches!(
            kind,
            [.., "hmac" | "webhook" | "auth" | "request" | "access"]
        ),
        "verifier" => matches!(kind, [.., "code" | "oauth" | "pkce"]),
        "id" if kind.ends_with(&["access", "key"]) => true,
        _ if IDS.has(head) => {
            matches!(kind, [whose @ .., "session" | "sess"] if is_own(whose) || matches!(whose, [.., "user" | "login" | "browser" | "web" | "http" | "j"]))
        }
        _ => {
            (SECRETS.has(head) || head.strip_suffix('s').is_some_and(|it| SECRETS.has(it)))
                && !EVERYDAY.ends(kind)
        }
    }
}

fn is_identity(head: &str, kind: &[&str]) -> bool {
    let by_id = IDS.has(head);
    let described =
        by_id || TRAITS.has(head.trim_end_matches('s')) || head == "key" || head == "code";
    let (party, whose) = match kind.split_last() {
        Some((party, whose)) if described => (*party, whose),
        _ => (head, kind),
    };
    let is_callers = SELVES.any(whose);
    match party {
        // Whatever it is called, no tool should let a model choose the tenant.
        "tenant" | "caller" => true,
        "ids" | "domain" | "subdomain" | "ref" => whose.ends_with(&["tenant"]),
        "auth" | "impersonation" if by_id => true,
        "uid" | "session" | "identity" => is_own(whose) && head != "name" || is_callers,
        // `user_id` is the caller's, and `assignee_user_id` says that it is someone else's.
        "user" | "usr" | "org" | "organization" | "organisation" | "principal" | "actor"
        | "requester" | "requestor" | "viewer" | "invoker"
            if by_id =>
        {
            is_own(whose)
        }
        // What the caller may do is as much the application's to say as who the caller is.
        "user" if RIGHTS.has(head) => is_own(whose),
        // A current account is a kind of bank account.
        "account" if !by_id => false,
        "my" | "own" | "me" | "self" => by_id,
        _ => {
            is_callers && PARTIES.has(party)
                || described && SELVES.has(party) && matches!(head, "username" | "role" | "login")
        }
    }
}

/// Whether these words leave a thing the caller's own.
fn is_own(whose: &[&str]) -> bool {
    SELVES.any(whose)
        || whose.iter().all(|word| {
            Words("x end app internal the tenant org user request actor principal real").has(word)
                || SERVICES.has(word)
        })
}

fn is_privilege(words: &[&str]) -> bool {
    match words {
        ["admin" | "superuser" | "sudo" | "impersonate", rest @ ..]
            if rest.iter().all(|word| {
                Words("mode override access flag rights privileges user id as").has(word)
            }) =>
        {
            true
        }
        [.., "is" | "as", "super", "user"]
        | [.., "is" | "as", _, "admin"]
        | [.., "is", "logged" | "signed", "in"]
        | [.., "as", "user"]
        | [.., "as", "user", "id"]
        | [.., "run" | "act" | "acting" | "login", "as"] => true,
        [.., "is" | "as", privilege, "user"] | [.., "is" | "as", privilege] => {
            PRIVILEGES.has(privilege)
        }
        ["has", "admin", ..]
        | [
            "skip" | "bypass",
            "auth" | "authorization" | "authentication" | "permissions",
        ]
        | ["on", "behalf", "of", ..] => true,
        _ => false,
    }
}

/// Splits a name in any case style into lowercase words, without trailing numbers.
fn words(name: &str) -> Vec<String> {
    let name = name
        .replace("OAuth", "Oauth")
        .replace("IDs", "Ids")
        .replace("2FA", "_2fa_");
    let characters: Vec<_> = name.chars().collect();
    let mut spaced = String::new();
    for (index, character) in characters.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| characters[before]);
        let ends_acronym = characters
            .get(index + 1)
            .is_some_and(|next| next.is_lowercase());
        if character.is_uppercase()
            && before.is_some_and(|before| !before.is_uppercase() || ends_acronym)
        {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).map(|word| {
        if FORMS.has(word) {
            word
        } else {
            word.trim_end_matches(|c: char| c.is_ascii_digit())
        }
    });
    words
        .filter(|word| !matches!(*word, "" | "v"))
        .map(str::to_owned)
        .collect()
}

/// Splits words that were written together, such as `apikey` and `secretaccesskey`.
fn unglue(word: &str) -> Vec<&str> {
    // No English word ends in these by chance, so what precedes them need not be known.
    const SURE: Words =
        Words("token password passwd secret credentials apikey sessionid sessid tenantid userid");
    if let Some(parts) = known_words(word) {
        return parts;
    }
    let mut starts = SURE.0.split(' ').filter_map(|it| word.strip_suffix(it));
    match starts.find(|start| !start.is_empty()) {
        Some(start) => [unglue(start), unglue(&word[start.len()..])].concat(),
        None => vec![word],
    }
}

/// `word` as a run of words that the rule knows, so that `turkey` is not a kind of key.
fn known_words(word: &str) -> Option<Vec<&str>> {
    const JOINTS: Words = Words(
        "key keys token tokens credentials creds code pin phrase is in as x tenant connection url uri basic",
    );
    // No name is this long, and the search would be slow.
    const LONGEST: usize = 40;
    let lists = [
        JOINTS, FORMS, SECRETS, KEYS, SERVICES, CODES, STORES, PASSES, IDS, SELVES, PARTIES,
        PRIVILEGES, RIGHTS,
    ];
    match word.len() {
        0 => Some(Vec::new()),
        1..=LONGEST => (1..=word.len()).rev().find_map(|length| {
            let (first, rest) = word.split_at_checked(length)?;
            lists.iter().find(|list| list.has(first))?;
            Some([vec![first], known_words(rest)?].concat())
        }),
        _ => None,
    }
}

/// Whether a name such as `CreateApiKey` asks for something to be done to what it names.
pub(crate) fn is_command(name: &str) -> bool {
    const VERBS: Words = Words(
        "create add issue get list find describe update change set delete remove revoke forgot verify",
    );
    match &words(name)[..] {
        // A reset token is a thing, and there is no such thing as a reset password.
        [verb, .., last] => VERBS.has(verb) || verb == "reset" && last == "password",
        _ => false,
    }
}

/// Whether a type exists to keep its contents secret, as those of `secrecy` and `zeroize` do.
pub(crate) fn is_secret_wrapper(name: &str, is_generic: bool) -> bool {
    Words(
        "SecretString SecretBox SecretVec SecretSlice SecretBytes SecretStr SecureString Zeroizing",
    )
    .has(name)
        || is_generic && Words("Secret Sensitive Redacted Masked").has(name)
}
