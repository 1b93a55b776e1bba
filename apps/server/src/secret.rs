use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// The hash of a secret, compared in constant time.
pub(crate) struct Secret([u8; 32]);

impl Secret {
    pub fn of(parts: &[&str]) -> Self {
        let add = |hash: Sha256, part: &&str| hash.chain_update((part.len() as u64).to_be_bytes()).chain_update(part);
        Self(parts.iter().fold(Sha256::new(), add).finalize().into())
    }

    pub fn is(&self, parts: &[&str]) -> bool {
        self.digest().ct_eq(Self::of(parts).digest()).into()
    }

    pub fn digest(&self) -> &[u8] {
        &self.0
    }
}
