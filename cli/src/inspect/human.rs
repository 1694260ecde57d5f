//! A model's description as aligned tables.

use aclguard_model_file::{Aipp, AippMode, Description, GEAR_SELECTOR, Gears, Tensor};
use unicode_width::UnicodeWidthStr;

use super::{aipp_format, escaped, gear_kind};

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
    let compiler = match model.twin {
        Some(_) => "none: a stand-in with its ONNX twin, for the simulated NPU".to_owned(),
        None if model.is_stand_in => "none: a stand-in, for the simulated NPU".to_owned(),
        None => stated(&model.compiler_version),
    };
    let facts = [
        ("file", escaped(file)),
        ("model", escaped(&model.name)),
        ("chip", stated(&model.chip)),
        ("ATC", compiler),
        ("shapes", shapes.to_owned()),
        ("work", work),
        ("weights", format!("{} bytes", model.weight_size)),
    ];
    let mut text: String = facts.map(|(label, value)| format!("{label:<10}{value}\n")).concat();
    text += &table("Inputs", model.inputs.iter().map(tensor));
    text.extend(model.inputs.iter().enumerate().filter_map(|(index, input)| aipp(index, input)));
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

fn aipp(index: usize, input: &Tensor) -> Option<String> {
    let aipp = input.aipp.as_ref()?;
    let (mode, mut steps) = match aipp.mode {
        AippMode::Static(settings) => ("static", aipp_steps(&settings)),
        AippMode::Dynamic(settings) => ("dynamic", vec![("settings", format!("input {settings}"))]),
    };
    steps.extend((!aipp.shape.is_empty()).then(|| ("gives", format!("{:?}", aipp.shape))));
    let rows =
        String::from_iter(steps.iter().map(|(name, value)| format!("  {name:<10}{value}\n")));
    Some(format!("\nAIPP of input {index}: {mode}\n{rows}"))
}

/// Those that change something, in the order in which they are applied.
fn aipp_steps(aipp: &Aipp) -> Vec<(&'static str, String)> {
    let (picture, format) = (aipp.picture, aipp_format(aipp.format));
    let takes = match aipp.width {
        0 => format!("{format}, in the gear's size"),
        width => format!("{format}, {width}x{}", aipp.height),
    };
    let crop = picture.crop.map(|it| it.start_and_sides());
    let matrix = aipp.matrix.map(|it| {
        format!("{:?}, input bias {:?}, output bias {:?}", it.rows, it.input_bias, it.output_bias)
    });
    let [top, bottom, left, right] = picture.padding;
    let padding = format!("top {top}, bottom {bottom}, left {left}, right {right}");
    let steps = [
        ("takes", Some(takes)),
        ("swaps", aipp.swaps_colours.then(|| "red and blue, or U and V".into())),
        ("drops", aipp.starts_with_alpha.then(|| "the first channel".into())),
        ("crop", crop.map(|[x, y, width, height]| format!("{width}x{height} at {x}, {y}"))),
        ("colours", matrix),
        ("mean", (picture.mean != [0; 4]).then(|| format!("{:?}", picture.mean))),
        ("min", (picture.min != [0.0; 4]).then(|| format!("{:?}", picture.min))),
        ("var_reci", (picture.scale != [1.0; 4]).then(|| format!("{:?}", picture.scale))),
        ("padding", (picture.padding != [0; 4]).then_some(padding)),
    ];
    steps.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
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
