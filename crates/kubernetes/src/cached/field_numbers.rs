//! Where the fields of the three most numerous records stand in protobuf.

use yurt_api::protobuf::{
    METADATA, Message,
    Type::{Flag, Integer, Object, Text, Time},
    many, one,
};

pub(crate) const LEASE: Message = &[METADATA, one(2, "spec", Object(&[one(4, "renewTime", Time)]))];

pub(crate) const NODE: Message = &[METADATA, one(2, "spec", Object(NODE_SPEC)), one(3, "status", Object(NODE_STATUS))];

const NODE_SPEC: Message = &[one(1, "podCIDR", Text), one(4, "unschedulable", Flag), many(5, "taints", Object(TAINT))];

const TAINT: Message = &[one(1, "key", Text), one(2, "value", Text), one(3, "effect", Text), one(4, "timeAdded", Time)];

const NODE_STATUS: Message = &[
    many(4, "conditions", Object(NODE_CONDITION)),
    many(5, "addresses", Object(&[one(1, "type", Text), one(2, "address", Text)])),
];

const NODE_CONDITION: Message = &[
    one(1, "type", Text),
    one(2, "status", Text),
    one(3, "lastHeartbeatTime", Time),
    one(4, "lastTransitionTime", Time),
    one(5, "reason", Text),
];

pub(crate) const POD: Message = &[METADATA, one(2, "spec", Object(POD_SPEC)), one(3, "status", Object(POD_STATUS))];

const POD_SPEC: Message = &[
    one(10, "nodeName", Text),
    one(18, "affinity", Object(&[one(1, "nodeAffinity", Object(NODE_AFFINITY))])),
    many(22, "tolerations", Object(TOLERATION)),
    many(28, "readinessGates", Object(&[one(1, "conditionType", Text)])),
];

const NODE_AFFINITY: Message =
    &[one(1, "requiredDuringSchedulingIgnoredDuringExecution", Object(&[many(1, "nodeSelectorTerms", Object(TERM))]))];

const TERM: Message =
    &[many(2, "matchFields", Object(&[one(1, "key", Text), one(2, "operator", Text), many(3, "values", Text)]))];

const TOLERATION: Message = &[
    one(1, "key", Text),
    one(2, "operator", Text),
    one(3, "value", Text),
    one(4, "effect", Text),
    one(5, "tolerationSeconds", Integer),
];

const POD_STATUS: Message = &[
    one(1, "phase", Text),
    many(2, "conditions", Object(POD_CONDITION)),
    one(3, "message", Text),
    one(4, "reason", Text),
    many(8, "containerStatuses", Object(&[one(2, "state", Object(CONTAINER_STATE)), one(4, "ready", Flag)])),
];

const POD_CONDITION: Message = &[
    one(1, "type", Text),
    one(2, "status", Text),
    one(4, "lastTransitionTime", Time),
    one(5, "reason", Text),
    one(6, "message", Text),
];

const CONTAINER_STATE: Message = &[
    one(1, "waiting", Object(&[one(1, "reason", Text), one(2, "message", Text)])),
    one(3, "terminated", Object(&[one(1, "exitCode", Integer), one(3, "reason", Text), one(4, "message", Text)])),
];

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use serde::{
        Deserialize, Deserializer,
        de::{
            IntoDeserializer, Visitor,
            value::{Error, MapDeserializer, SeqDeserializer},
        },
    };
    use yurt_api::{
        Meta, Record,
        protobuf::{Field, Type},
    };

    use super::*;
    use crate::cached::{lease::Lease, node::Node, pod::Pod};

    /// Offers a decoder every field of a schema, and notes those that it would read and the schema lacks.
    #[derive(Clone, Copy)]
    struct Probe<'a>(Field, &'a RefCell<Vec<String>>);

    impl IntoDeserializer<'_> for Probe<'_> {
        type Deserializer = Self;

        fn into_deserializer(self) -> Self {
            self
        }
    }

    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = Error;

        fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let Self(field, lacking) = self;
            match field.holds {
                Type::MapEntry => visitor.visit_map(MapDeserializer::new([("a", "b")].into_iter())),
                _ if field.repeated => {
                    let item = Self(Field { repeated: false, ..field }, lacking);
                    visitor.visit_seq(SeqDeserializer::new([item].into_iter()))
                }
                Text | Time => visitor.visit_str("2026-01-01T00:00:00Z"),
                Flag => visitor.visit_bool(true),
                Integer => visitor.visit_i64(1),
                Object(fields) => {
                    visitor.visit_map(MapDeserializer::new(fields.iter().map(|it| (it.name, Self(*it, lacking)))))
                }
            }
        }

        fn deserialize_struct<V: Visitor<'de>>(self, _: &str, read: &[&str], visitor: V) -> Result<V::Value, Error> {
            if let Object(fields) = self.0.holds {
                let lacking = read.iter().filter(|name| fields.iter().all(|field| field.name != **name));
                self.1.borrow_mut().extend(lacking.map(|name| format!("{}.{name}", self.0.name)));
            }
            self.deserialize_any(visitor)
        }

        fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_some(self)
        }

        fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
            visitor.visit_enum("Unknown".into_deserializer())
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
            seq tuple tuple_struct map identifier ignored_any
        }
    }

    fn lacking<'de, T: Deserialize<'de>>(field: Field) -> Vec<String> {
        let lacking = RefCell::default();
        T::deserialize(Probe(field, &lacking)).unwrap();
        lacking.into_inner()
    }

    fn root<R: Record>() -> Field {
        one(0, R::KIND.name, Object(R::PROTOBUF.unwrap()))
    }

    #[test]
    fn no_record_reads_a_field_that_its_schema_lacks() {
        assert_eq!(lacking::<Meta>(METADATA), [""; 0]);
        assert_eq!(lacking::<Lease>(root::<Lease>()), [""; 0]);
        assert_eq!(lacking::<Node>(root::<Node>()), [""; 0]);
        assert_eq!(lacking::<Pod>(root::<Pod>()), [""; 0]);
        let without_time = one(0, "Lease", Object(const { &[one(2, "spec", Object(&[]))] }));
        assert_eq!(lacking::<Lease>(without_time), ["spec.renewTime"]);
    }
}
