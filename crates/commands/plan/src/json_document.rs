//! Turns a document into JSON text as it is parsed, and stops at the first object that is too large.
//!
//! A tree can take a hundred times the memory of its text, so none is built before its size is known.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use yurt_api::extent::MAX_VALUES;

/// One YAML or JSON document, as JSON.
pub(crate) struct JsonDocument(pub(crate) String);

impl<'de> Deserialize<'de> for JsonDocument {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut json = String::new();
        JsonWriter { json: &mut json, values: &mut 0, nesting: Nesting::Document }.deserialize(input)?;
        Ok(Self(json))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    Document,
    /// A List's `items`. Each counts as one value of the List, and has a count of its own.
    Items,
    Inner,
}

/// Writes one value.
struct JsonWriter<'s> {
    json: &'s mut String,
    /// How many the present object has had.
    values: &'s mut usize,
    nesting: Nesting,
}

impl JsonWriter<'_> {
    fn count<E: de::Error>(&mut self) -> Result<(), E> {
        *self.values += 1;
        if *self.values > MAX_VALUES {
            return Err(E::custom(format!("an object or list holds more than {MAX_VALUES} values")));
        }
        Ok(())
    }

    fn write(&mut self, scalar: impl Into<Value>) {
        self.json.push_str(&scalar.into().to_string());
    }

    fn close(self, bracket: char) {
        self.json.truncate(self.json.trim_end_matches(',').len());
        self.json.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for JsonWriter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(mut self, input: D) -> Result<(), D::Error> {
        self.count()?;
        input.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(mut self, scalar: $scalar) -> Result<(), E> {
            self.write(scalar);
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for JsonWriter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(mut self) -> Result<(), E> {
        self.write(Value::Null);
        Ok(())
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.json.push('[');
        let are_objects = self.nesting == Nesting::Items;
        loop {
            let values = if are_objects { &mut 0 } else { &mut *self.values };
            if items.next_element_seed(JsonWriter { json: self.json, values, nesting: Nesting::Inner })?.is_none() {
                break;
            }
            if are_objects {
                self.count()?;
            }
            self.json.push(',');
        }
        self.close(']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        self.json.push('{');
        while let Some(name) = fields.next_key::<String>()? {
            let nesting =
                if self.nesting == Nesting::Document && name == "items" { Nesting::Items } else { Nesting::Inner };
            self.write(name);
            self.json.push(':');
            fields.next_value_seed(JsonWriter { json: self.json, values: self.values, nesting })?;
            self.json.push(',');
        }
        self.close('}');
        Ok(())
    }
}
