use template::{AGENT_TOOLS, generate};

fn main() -> std::io::Result<()> {
    let reads = include_str!("tools.rs");
    let writes = reads.replace(
        r#"read_only, group = "reads""#,
        r#"destructive, group = "writes""#,
    );
    generate(reads, AGENT_TOOLS, "reads.rs")?;
    generate(&writes, AGENT_TOOLS, "writes.rs")
}
