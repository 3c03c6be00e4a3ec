//! The hash with which KubeVela and Karmada end the names that they make.

/// Kubernetes' alphabet for generated names, as far as a decimal digit reaches into it.
const LETTERS: &[u8; 10] = b"456789bcdf";

/// FNV-1a, of 32 bits.
pub(crate) fn sum(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The sum's decimal digits, as letters of a name.
pub(crate) fn suffix(text: &str) -> String {
    sum(text).to_string().bytes().map(|digit| char::from(LETTERS[usize::from(digit - b'0')])).collect()
}
