use toolkit_core::tool;

/// Takes two texts.
#[tool(read_only, text)]
async fn two(_a: &str, _b: &str) {}

/// Takes a number.
#[tool(read_only, text)]
async fn number(_input: u8) {}

/// Has a lazy regex.
#[tool(read_only, regex = "a+?")]
async fn lazy(_input: &str) {}

/// Has a regex that looks around.
#[tool(read_only, regex = "(?=a)a")]
async fn looks(_input: &str) {}

/// Has a grammar without a start.
#[tool(read_only, lark = "sum: INT")]
async fn startless(_input: &str) {}

/// Has a grammar that imports too much.
#[tool(read_only, lark = "start: NAME\n%import python.NAME")]
async fn imports(_input: &str) {}

fn main() {}
