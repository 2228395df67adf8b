fn main() -> std::io::Result<()> {
    template::generate(include_str!("tools.rs"), template::AGENT_TOOLS, "tools.rs")
}
