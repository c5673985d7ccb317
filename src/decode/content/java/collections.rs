//! Where each of Java's maps, lists and sets keeps its contents.

use super::Result;
use super::object::{Layer, MISSHAPEN};
use super::value::{Shape, Value};

/// The kind that `Map.of` gives in the low byte of its `tag`.
const IMMUTABLE_MAP: i64 = 3;

pub fn collection(layer: &Layer) -> Result<Option<Value>> {
    match layer.class.name().strip_prefix("java.util.") {
        Some(name) => standard(name.strip_prefix("concurrent.").unwrap_or(name), layer),
        None => Ok(wrapped(layer)),
    }
}

fn standard(name: &str, layer: &Layer) -> Result<Option<Value>> {
    let written = &layer.extras.values[..];
    let before_nulls =
        |count| written.len().checked_sub(count).map(|end| &written[..end]).ok_or(MISSHAPEN);
    let field = |name| layer.field(name).cloned();
    let array = |name| layer.field(name)?.as_list().ok_or(MISSHAPEN);
    Ok(Some(match name {
        "HashMap" | "Hashtable" | "TreeMap" | "EnumMap" | "IdentityHashMap" => pairs(written)?,
        "ConcurrentHashMap" => pairs(before_nulls(2)?)?,
        "ConcurrentSkipListMap" => pairs(before_nulls(1)?)?,
        "CollSer" if layer.integer("tag")? & 0xFF == IMMUTABLE_MAP => pairs(written)?,
        "ArrayList"
        | "LinkedList"
        | "HashSet"
        | "ArrayDeque"
        | "PriorityQueue"
        | "CopyOnWriteArrayList"
        | "CollSer" => list(written),
        // Its comparator comes first.
        "TreeSet" => list(written.get(1..).ok_or(MISSHAPEN)?),
        "ConcurrentLinkedQueue"
        | "ConcurrentLinkedDeque"
        | "LinkedBlockingQueue"
        | "LinkedBlockingDeque" => list(before_nulls(1)?),
        "Vector" => {
            list(array("elementData")?.get(..layer.count("elementCount")?).ok_or(MISSHAPEN)?)
        }
        "ArrayBlockingQueue" => {
            let ring = array("items")?.split_at_checked(layer.count("takeIndex")?);
            let (last, first) = ring.ok_or(MISSHAPEN)?;
            Value::list(first.iter().chain(last).take(layer.count("count")?).cloned())
        }
        "Arrays$ArrayList" => field("a")?,
        "CopyOnWriteArraySet" => field("al")?,
        "EnumSet$SerializationProxy" => field("elements")?,
        "ConcurrentSkipListSet" | "Collections$SetFromMap" => keys(field("m")?),
        "ConcurrentHashMap$CollectionView" => keys(field("map")?),
        "Collections$UnmodifiableCollection"
        | "Collections$SynchronizedCollection"
        | "Collections$CheckedCollection" => field("c")?,
        "Collections$UnmodifiableMap"
        | "Collections$SynchronizedMap"
        | "Collections$CheckedMap" => field("m")?,
        "Collections$SingletonList" | "Collections$SingletonSet" => list(&[field("element")?]),
        "Collections$SingletonMap" => pairs(&[field("k")?, field("v")?])?,
        "Collections$EmptyList" | "Collections$EmptySet" => list(&[]),
        "Collections$EmptyMap" => pairs(&[])?,
        _ => return Ok(None),
    }))
}

/// A stream does not say that a class is a `Map` or a `List`, so libraries' wrappers go by name.
fn wrapped(layer: &Layer) -> Option<Value> {
    const WRAPPERS: [(&str, &str); 6] = [
        ("JSONObject", "map"),
        ("JSONArray", "list"),
        ("springframework.util.MultiValueMapAdapter", "targetMap"),
        ("springframework.util.LinkedCaseInsensitiveMap", "targetMap"),
        ("collect.ImmutableList$SerializedForm", "elements"),
        ("collect.ImmutableSet$SerializedForm", "elements"),
    ];
    let name = layer.class.name();
    if name == "com.google.common.collect.ImmutableMap$SerializedForm" {
        let [keys, values] = ["keys", "values"].map(|name| layer.field(name).ok()?.as_list());
        return Some(Value::map(keys?.iter().cloned().zip(values?.iter().cloned())));
    }
    let (_, field) = WRAPPERS.iter().find(|(ending, _)| name.ends_with(ending))?;
    layer.field(field).ok().cloned()
}

fn list(items: &[Value]) -> Value {
    Value::list(items.iter().cloned())
}

fn pairs(items: &[Value]) -> Result<Value> {
    match items.as_chunks() {
        (pairs, []) => {
            Ok(Value::map(pairs.iter().map(|[key, value]| (key.clone(), value.clone()))))
        }
        _ => Err(MISSHAPEN),
    }
}

/// Where a cycle was cut, there is a null in place of the map.
fn keys(map: Value) -> Value {
    match map.shape() {
        Shape::Map(entries) => Value::list(entries.iter().map(|(key, _)| key.clone())),
        _ => map,
    }
}
