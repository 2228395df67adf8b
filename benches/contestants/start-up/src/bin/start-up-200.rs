#[allow(clippy::pedantic, clippy::zero_prefixed_literal, reason = "generated")]
mod tools {
    include!(concat!(env!("OUT_DIR"), "/200.rs"));
}

fn main() -> workload::Result<()> {
    bench_start_up::measure(200)
}
