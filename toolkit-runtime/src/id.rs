fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides random numbers");
    bytes
}

pub(crate) fn revision() -> i64 {
    i64::from_le_bytes(random())
}

/// 128 random bits, as 32 hex digits.
pub(crate) fn unguessable() -> String {
    format!("{:032x}", u128::from_le_bytes(random()))
}

/// Whether [`unguessable`] could have returned `id`, so that no other text reaches a store.
pub(crate) fn is_well_formed(id: &str) -> bool {
    id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}
