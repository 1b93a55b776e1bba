//! Searches a request for what would have the provider fetch an address, without keeping the request's content.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub const FETCHES: &str =
    "CAF passes on no request that has the provider fetch an address, since that would get round the sandbox.";

/// An object in a request, such as a message or a tool.
pub trait Part: DeserializeOwned {
    fn fetches(self) -> bool;
}

/// Whether a text, a [`Part`] or a list of them has the provider fetch an address.
pub struct Fetches<P>(pub bool, PhantomData<P>);

impl<P> Default for Fetches<P> {
    fn default() -> Self {
        Self(false, PhantomData)
    }
}

impl<'de, P: Part> Deserialize<'de> for Fetches<P> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self::default())
    }
}

impl<'de, P: Part> Visitor<'de> for Fetches<P> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, an object or a list")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Self(fetches, _)) = list.next_element()? {
            self.0 |= fetches;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self, A::Error> {
        Ok(Self(P::deserialize(MapAccessDeserializer::new(object))?.fetches(), PhantomData))
    }
}
