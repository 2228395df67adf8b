use serde::Deserialize;
use toolkit_core::{StrictSchema, tool};

type AccessToken = String;
struct SecretString;

/// Asks the model for what the application knows.
#[tool(read_only)]
async fn fetch(
    _api_key: &str,
    _tenant_id: u64,
    #[strict(rename = "X-Auth-Token")] _header: &str,
    _values: Vec<AccessToken>,
    _value: Option<SecretString>,
    #[strict(not_auth = "")] _token: &str,
) {
}

#[derive(Deserialize, StrictSchema)]
struct Request {
    password: String,
    #[serde(rename = "userId")]
    who: u64,
    #[serde(alias = "jwt")]
    proof: String,
}

#[derive(Deserialize, StrictSchema)]
struct ApiKey(String);

#[derive(Deserialize, StrictSchema)]
enum Login {
    Anonymous,
    Bearer(String),
}

#[derive(Deserialize, StrictSchema)]
#[serde(tag = "tenant")]
enum Target {
    Acme { id: u8 },
}

#[derive(Deserialize, StrictSchema)]
struct SetPassword {
    email: String,
    value: String,
}

#[derive(Deserialize, StrictSchema)]
#[serde(tag = "type")]
enum Method {
    ApiKey { key: String },
    Totp { digits: u8 },
}

/// Adds no error of its own.
#[tool(read_only)]
async fn send(_request: Request, _value: ApiKey) {}

fn main() {}
