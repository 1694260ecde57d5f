//! Writes the format with none of the crate's code, so that a wrong number there cannot cancel out.

pub const GRAPH: u32 = 0;
pub const WEIGHTS: u32 = 1;
pub const TASKS: u32 = 2;
pub const INTERFACE: u32 = 8;

pub fn u32s(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn i64s(values: &[i64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn patched(image: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut image = image.to_vec();
    image[at..at + bytes.len()].copy_from_slice(bytes);
    image
}

/// A sub-model: its table, with wide entries, and its partitions.
pub fn table(partitions: &[(u32, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = u32s(&[partitions.len() as u32, 0xAAAA_AAAA]);
    for (kind, data) in partitions {
        bytes.extend([u32s(&[*kind, 0xAAAA_AAAA]), i64s(&[0, data.len() as i64])].concat());
    }
    bytes.into_iter().chain(partitions.iter().flat_map(|it| it.1.clone())).collect()
}

pub fn file(sub_models: &[Vec<u8>]) -> Vec<u8> {
    let body = sub_models.concat();
    let mut header = patched(&[0; 256], 0, &u32s(&[0x444F_4D49, 256, 0x2000_0000]));
    header = patched(&header, 84, b"in the header");
    header = patched(&header, 156, &u32s(&[sub_models.len() as u32]));
    [patched(&header, 184, &i64s(&[body.len() as i64])), body].concat()
}

/// A static file that describes itself by its graph alone.
pub fn with_graph(nodes: &[Vec<u8>], attributes: &[Vec<u8>]) -> Vec<u8> {
    file(&[table(&[(GRAPH, model(nodes, attributes)), (TASKS, Vec::new())])])
}

pub fn with_interface(records: &[(u32, Vec<u8>)]) -> Vec<u8> {
    let record = |(kind, data): &(u32, Vec<u8>)| [u32s(&[*kind, data.len() as u32]), data.clone()];
    let interface = records.iter().flat_map(record).flatten().collect();
    file(&[table(&[(INTERFACE, interface), (GRAPH, model(&[], &[]))])])
}

/// A record's list of `float16` tensors in `NHWC`, of 77 bytes each.
pub fn tensors(tensors: &[(&str, &[i64])]) -> Vec<u8> {
    let mut bytes = u32s(&[tensors.len() as u32]);
    for (name, shape) in tensors {
        let lengths = u32s(&[1, 1, name.len() as u32, 8 * shape.len() as u32, 8, 0]);
        bytes.extend([i64s(&[77]), lengths, (*name).into(), i64s(shape), i64s(&[999])].concat());
    }
    bytes
}

pub fn strings(texts: &[&str]) -> Vec<u8> {
    let lengths: Vec<_> = texts.iter().map(|text| text.len() as u32).collect();
    [u32s(&[texts.len() as u32]), u32s(&lengths), texts.concat().into()].concat()
}

fn varint(value: u64) -> Vec<u8> {
    match value {
        0..128 => vec![value as u8],
        _ => [vec![value as u8 | 128], varint(value >> 7)].concat(),
    }
}

pub fn int(field: u64, value: i64) -> Vec<u8> {
    [varint(field << 3), varint(value as u64)].concat()
}

pub fn bytes(field: u64, data: impl AsRef<[u8]>) -> Vec<u8> {
    let data = data.as_ref();
    [&varint(field << 3 | 2), &varint(data.len() as u64), data].concat()
}

pub fn packed(field: u64, values: &[i64]) -> Vec<u8> {
    bytes(field, values.iter().flat_map(|&value| varint(value as u64)).collect::<Vec<_>>())
}

pub fn each(field: u64, items: &[impl AsRef<[u8]>]) -> Vec<u8> {
    items.iter().flat_map(|item| bytes(field, item)).collect()
}

pub fn attribute(key: &str, value: Vec<u8>) -> Vec<u8> {
    [bytes(1, key), bytes(2, value)].concat()
}

pub fn number(key: &str, value: i64) -> Vec<u8> {
    attribute(key, int(3, value))
}

pub fn numbers(key: &str, values: &[i64]) -> Vec<u8> {
    attribute(key, bytes(1, packed(3, values)))
}

pub fn texts(key: &str, values: &[&str]) -> Vec<u8> {
    attribute(key, bytes(1, each(2, values)))
}

/// The model attributes of a compressed graph. A name is paired with whether it holds strings.
pub fn dictionary(names: &[(&str, bool)], values: &[&str]) -> Vec<Vec<u8>> {
    let (names, flags): (Vec<_>, Vec<_>) = names.iter().map(|it| (it.0, i64::from(it.1))).unzip();
    vec![
        number("om_compress_version", 1),
        texts("attr_name_enum", &names),
        attribute("attrs_use_string_value", bytes(1, packed(5, &flags))),
        texts("attr_value_enum", values),
    ]
}

pub fn descriptor(data_type: i64, layout: &str, shape: &[i64], size: i64) -> Vec<u8> {
    [int(2, data_type), bytes(3, packed(1, shape)), bytes(4, layout), int(10, size)].concat()
}

pub fn node(name: &str, op_type: &str, attributes: &[Vec<u8>], inputs: &[Vec<u8>]) -> Vec<u8> {
    [bytes(1, name), bytes(2, op_type), each(10, attributes), each(33, inputs)].concat()
}

/// Each output comes from port 3 of the operator `last`.
pub fn net_output(attributes: &[Vec<u8>], outputs: &[Vec<u8>]) -> Vec<u8> {
    let sources = [each(24, &vec!["last"; outputs.len()]), packed(25, &vec![3; outputs.len()])];
    [node("out", "NetOutput", attributes, outputs), sources.concat()].concat()
}

pub fn model(nodes: &[Vec<u8>], attributes: &[Vec<u8>]) -> Vec<u8> {
    [bytes(7, each(6, nodes)), each(11, attributes)].concat()
}
