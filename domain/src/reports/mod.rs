//! Readers for what agents write.
