fn main() -> std::io::Result<()> {
    template::generate("tools.rs", template::AGENT_TOOLS, "tools.rs")
}
