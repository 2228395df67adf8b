//! The names here are model-labelled.

use serde_derive_internals::attr::RenameRule::{
    CamelCase, KebabCase, PascalCase, ScreamingSnakeCase,
};

use super::Carries::{self, Credential, Identity};
use super::{classify, is_command};

const CREDENTIALS: &str = "
    API_KEY apikey APIKey api_keys api_key_v2 api_key_value apiToken api_secret access_key access_key_id
    aws_secret_access_key AccessToken accesstoken access_tokens id_token csrf_token oauth_token OAuthToken
    oauth2_token slack_bot_token personal_access_token user_token reset_token jwt_token token_value
    token_for_github hf_token gh_pat githubtoken service_account_key service_account_json_key signing_key
    encryption_key ssh_key ssh_private_key private_key_pem privatekey master_key license_key app_key
    app_secret consumer_key consumer_secret subscription_key stripe_key openai_key webhook_secret
    shared_secret secret secrets secret_value clientsecret db_password dbpassword new_password
    old_password password2 password_hash password_confirmation confirm_password pwd passphrase pass_phrase
    passcode db_pass smtp_pass creds credential aws_credentials credentials_json auth basic_auth auth_header
    authorization_header Proxy-Authorization authentication auth_code authorization_code bearer
    cookies session_cookie Set-Cookie cookie_jar sessionid JSESSIONID session_key auth_session_id otp
    otp_code totp mfa_code 2fa_code twoFactorCode one_time_password verification_code recovery_code
    backup_codes card_pin cvv seed_phrase recovery_phrase mnemonic connection_string database_url dsn
    saml_assertion hmac_signature code_verifier X-Amz-Security-Token Ocp-Apim-Subscription-Key
    target_api_key source_access_token next_refresh_token search_api_key invite_token
    auth_headers auth_info authContext login_details jwt_claims security_answer password_new password_repeat
    password_change_token page_access_token secret_values secret_key_base private_key_material wifi_key psk
    sid private_token session_secret signing_secret bot_token X_API_TOKEN authkey secretkey bearertoken
    notion_key shopify_key maps_key groq_key pinecone_key kubeconfig keytab rootpw userpass adminpass
    userpwd keystore_pass current_pass new_pass pwhash passwordhash secretaccesskey accesskeyid basicauth
    PGPASSWORD PHPSESSID client_cert_key wallet_seed totp_seed sms_code session_ticket kerberos_ticket
    saml_response sa_key_json x-functions-key x-goog-api-key oneTimePin symmetric_key private_jwk IDToken
    apiKey1 api.key ldap_bind_password db_conn_string redisUrl token2 password_of_user
";

const IDENTITIES: &str = "
    TenantId tenantid tenant_uuid tenant_slug tenant_name current_tenant X-Tenant-ID target_tenant_id
    orgId organization_id organisation_id current_org userId userID userid user_uuid uid end_user_id
    current_user_id current_user_email currentUser current_username authenticated_user auth_user_id
    acting_user acting_user_id logged_in_user signed_in_user_id requesting_user_id my_user_id
    session_user_id effective_user caller caller_role caller_email caller_identity actor_id requester_id
    viewer_id current_principal current_account_id current_role current_workspace_id isAdmin is_superuser
    is_super_admin is_staff is_root user_is_admin as_admin admin sudo is_authenticated run_as as_user
    on_behalf_of impersonate impersonate_user_id bypass_auth session
    tenant_ids tenant_domain auth_id is_admin_user is_sysadmin is_logged_in admin_privileges run_as_root
    organizationid loggedin_user me_id self_user_id principal_arn user_role user_roles user_permissions
    user_scopes requester_user_id request_user_id invoker_id user_uid userIdentity actor_user_id
    real_user_id is_moderator is_site_admin isGlobalAdmin is_elevated current_login X-Org-Id isadmin
";

const HARMLESS: &str = "
    order_id product_id ticket_id project_id team_id owner owner_id repo org organization user users
    user_ids user_name user_email user_message user_input user_count user_type target_user_id
    assignee_user_id recipient_id member_id employee_id patient_id player_id reviewer_id account
    account_name current_account current_page current_price current_location current_balance
    next_page_token continuation_token pagination_token sync_token cursor_token prev_token stop_token
    eos_token tokens num_tokens input_tokens max_output_tokens total_tokens tokens_used tokens_per_minute
    number_of_tokens token_limit token_budget token_type token_id token_symbol token_address from_token
    tokenize primary_key foreign_key partition_key cache_key object_key s3_key aws_object_key issue_key
    project_key public_key ssh_public_key group_key musical_key keys key_name key_id api_key_name
    api_key_id keyboard keyword hotkey monkey turkey secret_name secret_id secretary is_secret
    include_secrets has_password password_length password_policy min_password_length credential_type
    auth_method auth_type requires_auth authority authors authored_by authorized_amount
    prior_authorization cookie_name cookie_count fortune_cookie session_name session_count
    session_duration training_session_id tenant_count tenants principal principal_balance
    passenger passport_number passage bypass compass pass_rate boarding_pass pin gpio_pin pin_code
    zip_code country_code status_code promo_code code source_code signature time_signature seed
    random_seed hash commit_hash url image_url callback_url role role_name admin_email admin_area
    is_active is_public actor actor_name called_at organ_id organic origin_id valid grid paid
    client client_name identity_matrix connection_type access_level access_date bearer_bond_count
    after_token marker_token skipToken nextForwardToken secrets_page_token separator_token gas_token token_in
    aws_tag_key datadog_metric_key github_issue_key account_sid call_sid academic_credentials
    chocolate_chip_cookies user_info contact_details login search_context answer knowledge_base domain
    chat_session_id session_type token_expiry password_reset_url private_key_path key_points is_new whats_new
    coauthor authorization_status oauth_scopes pagetoken nexttoken thinking_tokens hash_key routing_key
    i18n_key redis_key flag_key space_key pubkey keycode keynote license_plate passwordless season_pass
    render_pass overpass secret_santa secret_arn secretion creditor therapy_session game_session_id
    user_prompt user_story userdata usergroup mentioned_user_id org_chart organizer_id tenancy lieutenant
    principal_investigator administration workspace_id role_id job_role support_ticket http_response
    seed_value spin rapid solid inside security_group_id
";

fn mislabelled(names: &str, expected: Option<Carries>) -> Vec<&str> {
    let names = names.split_whitespace();
    names.filter(|name| classify(name) != expected).collect()
}

#[test]
fn credentials_are_refused() {
    assert_eq!(mislabelled(CREDENTIALS, Some(Credential)), [""; 0]);
}

#[test]
fn the_callers_identity_is_refused() {
    assert_eq!(mislabelled(IDENTITIES, Some(Identity)), [""; 0]);
}

#[test]
fn lookalikes_are_accepted() {
    assert_eq!(mislabelled(HARMLESS, None), [""; 0]);
}

#[test]
fn the_case_style_makes_no_difference() {
    let names = [CREDENTIALS, IDENTITIES, HARMLESS].concat();
    let is_snake = |name: &&str| name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    for name in names.split_whitespace().filter(is_snake) {
        for style in [CamelCase, PascalCase, KebabCase, ScreamingSnakeCase] {
            let styled = style.apply_to_field(name);
            assert_eq!(classify(&styled), classify(name), "{styled}");
        }
    }
}

#[test]
fn a_command_is_told_from_a_kind_of_credential() {
    for name in ["CreateApiKey", "revoke_token", "ResetUserPassword"] {
        assert!(is_command(name), "{name}");
    }
    for name in ["ResetToken", "RefreshToken", "ApiKey", "Get"] {
        assert!(!is_command(name), "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_shared_examples_get_their_verdicts() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../shared/cases/auth-names.tsv"
    );
    let table = std::fs::read_to_string(path).unwrap();
    let rows: Vec<_> = table
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .skip(1)
        .collect();
    let wrong = rows
        .iter()
        .filter(|(name, verdict)| classify(name).is_some() != (*verdict == "refuse"));
    assert_eq!(wrong.collect::<Vec<_>>(), [&("", ""); 0]);
    assert!(!rows.is_empty());
}
