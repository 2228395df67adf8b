fn main() -> std::io::Result<()> {
    let tools = include_str!("../toolkit/tools.rs");
    template::generate(tools, 200, "200.rs")?;
    template::generate(tools, 2000, "2000.rs")
}
