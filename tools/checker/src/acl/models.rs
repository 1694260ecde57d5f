//! What follows the file's name in a `//@ model` line, read and written.

use std::fmt::{Display, Write};

use aclguard_core::internal::{Damage, DynamicAipp, GearKind, ModelFile};

use super::directives::named;
use super::tokens::{Cursor, Mistake, Parsed};
use crate::model::{Io, Model, Outline};
use crate::parse_chip;
use crate::recording::Quoted;
use crate::words::quoted;

const GEARS: [(&str, GearKind); 3] = [
    ("batch-gears", GearKind::Batch),
    ("resolution-gears", GearKind::Resolution),
    ("dims-gears", GearKind::Dims),
];
const DAMAGES: [(&str, Damage); 6] = [
    ("short", Damage::Short),
    ("magic", Damage::Magic),
    ("length", Damage::Length),
    ("partition-count", Damage::PartitionCount),
    ("partition-past-end", Damage::PartitionPastEnd),
    ("contents", Damage::Contents),
];

pub fn size(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    Ok(cursor.integer("a size in bytes", 0..=i64::MAX)? as u64)
}

fn number(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    cursor.integer("a number", i64::MIN..=i64::MAX)
}

fn list<T>(cursor: &mut Cursor<'_>, item: impl Fn(&mut Cursor<'_>) -> Parsed<T>) -> Parsed<Vec<T>> {
    cursor.expect("{", "`{`")?;
    let mut items = Vec::new();
    while !cursor.eat("}") {
        if !items.is_empty() {
            cursor.expect(",", "`,` or `}`")?;
        }
        items.push(item(cursor)?);
    }
    Ok(items)
}

pub fn parse(cursor: &mut Cursor<'_>) -> Parsed<Model> {
    if cursor.eat("bundle") {
        return Ok(Model::Unreadable(ModelFile::Bundle));
    }
    if cursor.eat("damaged") {
        let (word, span) = cursor.word("the kind of damage")?;
        let damage = DAMAGES.into_iter().find(|(name, _)| *name == word);
        let unknown = || Mistake::new(span, format!("unknown kind of damage {}", quoted(word)));
        return Ok(Model::Unreadable(ModelFile::Damaged(damage.ok_or_else(unknown)?.1)));
    }
    let mut sizes =
        |name: &str| cursor.expect(name, &format!("`{name}`")).and_then(|()| list(cursor, size));
    let (inputs, outputs) = (sizes("inputs")?, sizes("outputs")?);
    let mut field =
        |name: &str| cursor.expect(name, &format!("`{name}`")).and_then(|()| size(cursor));
    let mut model = Outline::sized(&inputs, &outputs, field("work")?, field("weights")?);
    while parse_detail(cursor, &mut model)? {}
    Ok(model.into())
}

/// Returns whether there was one.
fn parse_detail(cursor: &mut Cursor<'_>, model: &mut Outline) -> Parsed<bool> {
    let name_all = |cursor: &mut Cursor<'_>, tensors: &mut [Io]| -> Parsed<()> {
        let names = list(cursor, |cursor| cursor.string())?;
        tensors.iter_mut().zip(names).for_each(|(tensor, name)| tensor.name = Some(name));
        Ok(())
    };
    if cursor.eat("least-work") {
        model.sizes.least_work = size(cursor)?;
    } else if cursor.eat("soc") {
        model.chip = Some(named(cursor, "a chip's name", parse_chip)?);
    } else if cursor.eat("operators") {
        model.operators = Some(size(cursor)?);
    } else if cursor.eat("dynamic-aipp") {
        let mut next = |what| cursor.integer(what, 0..=u16::MAX.into()).map(|it| it as u16);
        let (input, settings) = (next("an input's index")?, next("an input's index")?);
        let network = [next("a batch size")?, next("a width")?, next("a height")?];
        model.aipp.push(DynamicAipp { input, settings, network });
    } else if cursor.eat("dynamic") {
        model.is_dynamic = true;
    } else if cursor.eat("input-names") {
        name_all(cursor, &mut model.inputs)?;
    } else if cursor.eat("output-names") {
        name_all(cursor, &mut model.outputs)?;
    } else if cursor.eat("ranges") {
        let all = list(cursor, |cursor| list(cursor, number))?;
        for (input, bounds) in model.inputs.iter_mut().zip(all) {
            input.ranges = bounds.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        }
    } else if cursor.eat("gear-dims") {
        model.gear_dims = list(cursor, number)?;
    } else if let Some((_, kind)) = GEARS.into_iter().find(|(name, _)| cursor.eat(name)) {
        model.gears = Some((kind, list(cursor, |cursor| list(cursor, size))?));
    } else {
        return Ok(false);
    }
    Ok(true)
}

pub fn braced(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("{{{}}}", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

pub fn write_unreadable(file: ModelFile<'_>) -> Option<String> {
    match file {
        ModelFile::Bundle => Some("bundle".to_owned()),
        ModelFile::Damaged(damage) => {
            DAMAGES.iter().find(|(_, it)| *it == damage).map(|(name, _)| format!("damaged {name}"))
        }
        ModelFile::Unknown | ModelFile::Missing | ModelFile::Read(_) => None,
    }
}

pub fn write(model: &Outline) -> String {
    let fitting = |size: u64| size.min(i64::MAX as u64);
    let sizes = |tensors: &[Io]| braced(tensors.iter().map(|tensor| fitting(tensor.size)));
    let names = |tensors: &[Io]| {
        braced(tensors.iter().flat_map(|tensor| &tensor.name).map(|name| Quoted(name.as_bytes())))
    };
    let mut text = format!(
        "inputs {} outputs {} work {} weights {} least-work {} input-names {} output-names {}",
        sizes(&model.inputs),
        sizes(&model.outputs),
        fitting(model.sizes.work),
        fitting(model.sizes.weights),
        fitting(model.sizes.least_work),
        names(&model.inputs),
        names(&model.outputs),
    );
    model.chip.into_iter().for_each(|chip| _ = write!(text, " soc {}", chip.name()));
    model.operators.into_iter().for_each(|count| _ = write!(text, " operators {count}"));
    if model.is_dynamic {
        text += " dynamic";
    }
    if model.inputs.iter().any(|input| !input.ranges.is_empty()) {
        let bounds =
            |input: &Io| braced(input.ranges.iter().flat_map(|&(least, most)| [least, most]));
        _ = write!(text, " ranges {}", braced(model.inputs.iter().map(bounds)));
    }
    for DynamicAipp { input, settings, network: [batch, width, height] } in &model.aipp {
        _ = write!(text, " dynamic-aipp {input} {settings} {batch} {width} {height}");
    }
    if let Some((kind, gears)) = &model.gears {
        let name = GEARS.iter().find(|(_, it)| it == kind).map_or("", |(name, _)| name);
        let gears = gears.iter().map(|gear| braced(gear.iter().copied().map(fitting)));
        _ = write!(text, " {name} {} gear-dims {}", braced(gears), braced(&model.gear_dims));
    }
    text
}
