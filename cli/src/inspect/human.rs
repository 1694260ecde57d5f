//! A model's description as aligned tables.

use aclguard_model_file::{Description, GEAR_SELECTOR, Gears, Tensor};
use unicode_width::UnicodeWidthStr;

use super::{escaped, gear_kind};

/// A longer cell does not push the other rows' columns along.
const WIDEST_COLUMN: usize = 48;

pub fn render(file: &str, model: &Description) -> String {
    let stated = |text: &Option<String>| text.as_deref().map_or("not stated".into(), escaped);
    let shapes = match &model.gears {
        _ if model.is_dynamic => "dynamic: worked out in each run",
        Some(_) => "chosen from gears",
        None => "static",
    };
    let work = match (model.work_size, model.least_work_size()) {
        _ if model.is_dynamic => "depends on the run".to_owned(),
        (size, least) if size == least => format!("{size} bytes"),
        (size, least) => format!("{size} bytes ({least} without the zero-copy part)"),
    };
    let facts = [
        ("file", escaped(file)),
        ("model", escaped(&model.name)),
        ("chip", stated(&model.chip)),
        ("ATC", stated(&model.compiler_version)),
        ("shapes", shapes.to_owned()),
        ("work", work),
        ("weights", format!("{} bytes", model.weight_size)),
    ];
    let mut text: String = facts.map(|(label, value)| format!("{label:<10}{value}\n")).concat();
    text += &table("Inputs", model.inputs.iter().map(tensor));
    text += &table("Outputs", model.outputs.iter().map(tensor));
    if let Some(gears) = &model.gears {
        text += &table(&format!("Gears ({})", gear_kind(gears.kind)), gear_rows(gears));
    }
    let operators = model.operators.iter().map(|it| vec![escaped(&it.op_type), escaped(&it.name)]);
    text + &table("Operators", operators)
}

fn tensor(tensor: &Tensor) -> Vec<String> {
    let size = match tensor.size {
        0 if !tensor.shape.contains(&0) => "size not stated".to_owned(),
        size => format!("{size} bytes"),
    };
    let mut cells =
        vec![escaped(&tensor.name), tensor.type_name(), tensor.format_name(), shape(tensor), size];
    if tensor.name == GEAR_SELECTOR {
        cells.push("selects the gear".to_owned());
    }
    cells
}

/// An open dimension shows its range, if it has one, as ATC's options spell it.
fn shape(tensor: &Tensor) -> String {
    let dims = tensor.shape.iter().enumerate().map(|(index, dim)| match tensor.ranges.get(index) {
        Some((least, ..0)) if *dim == -1 => format!("{least}~"),
        Some((least, greatest)) if *dim == -1 => format!("{least}~{greatest}"),
        _ => dim.to_string(),
    });
    format!("[{}]", dims.collect::<Vec<_>>().join(", "))
}

fn gear_rows(gears: &Gears) -> impl Iterator<Item = Vec<String>> {
    gears.list.iter().map(|gear| {
        let values: Vec<_> = gear.values.iter().map(u64::to_string).collect();
        let outputs = gear.output_shapes.iter().map(|shape| format!("{shape:?}"));
        [values.join(", "), "outputs".to_owned()].into_iter().chain(outputs).collect()
    })
}

/// Numbered rows under a title.
fn table(title: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> =
        rows.enumerate().map(|(index, row)| [vec![index.to_string()], row].concat()).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = cell.width().min(WIDEST_COLUMN).max(widths[column]);
    }
    let mut text = format!("\n{title}: {}\n", rows.len());
    for row in &rows {
        let padded = row.iter().zip(&widths).map(|(cell, width)| {
            format!("  {cell}{}", " ".repeat(width.saturating_sub(cell.width())))
        });
        text += padded.collect::<String>().trim_end();
        text += "\n";
    }
    text
}
