// The examples in this crate's docs `include!` this file. They cannot use `toolkit-test`, which
// depends on this crate, because two crates that need each other cannot be published.

/// A client of a scripted server on loopback, which replies with one of `items` to each request.
fn scripted<const N: usize>(items: [serde_json::Value; N]) -> toolkit_runtime::Client {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (item, socket) in items.into_iter().zip(listener.incoming()) {
            let mut socket = BufReader::new(socket.unwrap());
            socket.fill_buf().unwrap();
            let body = serde_json::json!({"status": "completed", "output": [item]}).to_string();
            let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close";
            let reply = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            socket.get_mut().write_all(reply.as_bytes()).unwrap();
            // Closing with part of the request unread would reset the connection.
            _ = std::io::copy(&mut socket, &mut std::io::sink());
        }
    });
    toolkit_runtime::Client::builder()
        .base_url(url)
        .build()
        .unwrap()
}

fn calls(tool: &str, arguments: &str) -> serde_json::Value {
    serde_json::json!({"type": "function_call", "call_id": "c", "name": tool, "arguments": arguments})
}

fn says(text: &str) -> serde_json::Value {
    serde_json::json!({"type": "message", "role": "assistant", "content": text})
}

/// Count the shelves.
#[toolkit_core::tool(read_only)]
async fn count_shelves() -> u32 {
    12
}

fn agent<const N: usize>(items: [serde_json::Value; N]) -> toolkit_runtime::Agent {
    let registry = toolkit_core::registry![count_shelves].unwrap();
    toolkit_runtime::Agent::builder(scripted(items), "scripted", registry)
        .build()
        .unwrap()
}
