//! `aclguard stand-in`: an `.om` file for the simulated NPU, where there is no ATC.

mod aipp;
mod shapes;
mod text_format;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use aclguard_checker::parse_chip;
use aclguard_core::Chip;
use aclguard_model_file::{Builder, Description, TensorFormat, onnx, read, read_from};
use clap::{Args, ValueEnum};

use self::shapes::{Gears, Interface};
use crate::fixes::replace;

/// Protocol Buffers allow no more.
const LARGEST_ONNX: u64 = (2 << 30) - 1;

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Arguments {
    /// An ONNX file, which the stand-in then holds as its twin
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The file to write, to which `.om` is added
    #[arg(long, value_name = "NAME")]
    output: PathBuf,
    /// Such as `image:-1,3,224,224;mask:1,1~128`: -1 is open, and `~` gives a range
    #[arg(long, value_name = "SHAPES", required_unless_present = "model")]
    input_shape: Option<String>,
    /// Likewise, for the outputs that no ONNX file gives in full
    #[arg(long, value_name = "SHAPES", required_unless_present = "model")]
    output_shape: Option<String>,
    /// Such as `FP16`, or `image:FP16;mask:INT32` [default: the ONNX file's, or FP32]
    #[arg(long, value_name = "TYPES")]
    input_type: Option<String>,
    /// Likewise, for the outputs
    #[arg(long, value_name = "TYPES")]
    output_type: Option<String>,
    /// The layout of the inputs with four dimensions
    #[arg(long, value_enum, default_value = "NCHW")]
    input_format: Layout,
    #[command(flatten)]
    gears: GearOptions,
    /// A file of AIPP settings
    #[arg(long, value_name = "FILE")]
    insert_op_conf: Option<PathBuf>,
    /// The chip that may load it [default: any]
    #[arg(long, value_name = "NAME", value_parser = parse_chip)]
    soc_version: Option<Chip>,
    /// Takes only the shapes from the ONNX file, so that the outputs are made up
    #[arg(long, requires = "model")]
    no_twin: bool,
    /// Only 5, which is ONNX
    #[arg(long, value_name = "NUMBER", value_parser = ["5"], hide_possible_values = true)]
    framework: Option<String>,
    /// Has no effect, like `--precision_mode`
    #[arg(long, value_name = "LEVEL")]
    log: Option<String>,
    #[arg(long, hide = true)]
    precision_mode: Option<String>,
}

#[derive(Args)]
#[group(multiple = false)]
#[command(rename_all = "snake_case")]
struct GearOptions {
    /// Gears, such as `1,2,4`
    #[arg(long, value_name = "SIZES")]
    dynamic_batch_size: Option<String>,
    /// Gears of height and width, such as `416,416;640,640`
    #[arg(long, value_name = "SIZES")]
    dynamic_image_size: Option<String>,
    /// Gears with a value for each open dimension, such as `1,64;2,128`
    #[arg(long, value_name = "DIMS")]
    dynamic_dims: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
enum Layout {
    Nchw,
    Nhwc,
    Nd,
}

struct Onnx {
    bytes: Vec<u8>,
    model: Description,
    /// For each dimension of each output, the input and the axis that it equals.
    symbols: Vec<Vec<Option<[usize; 2]>>>,
}

fn read_onnx(path: &Path) -> Result<Onnx, Box<dyn std::error::Error>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > LARGEST_ONNX {
        return Err("it is not a file of under 2 GiB".into());
    }
    let bytes = fs::read(path)?;
    Ok(Onnx { model: onnx::describe(&bytes)?, symbols: onnx::output_symbols(&bytes)?, bytes })
}

fn build(arguments: &Arguments) -> Result<Vec<u8>, String> {
    let onnx = arguments.model.as_deref().map(|path| {
        read_onnx(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
    });
    let onnx = onnx.transpose()?;
    let format = match arguments.input_format {
        Layout::Nchw => TensorFormat::NCHW,
        Layout::Nhwc => TensorFormat::NHWC,
        Layout::Nd => TensorFormat::ND,
    };
    let interface =
        Interface::new(arguments, onnx.as_ref(), format, Gears::parse(&arguments.gears)?)?;
    let name = arguments.output.file_stem().unwrap_or_default().to_string_lossy();
    let mut builder = interface.add_to(Builder::new(name))?;
    if let Some(path) = &arguments.insert_op_conf {
        builder = aipp::add(builder, path, &interface)
            .map_err(|it| format!("{}: {it}", path.display()))?;
    }
    if let Some(chip) = arguments.soc_version {
        builder = builder.chip(chip.name());
    }
    if let Some(Onnx { bytes, model, .. }) = onnx {
        builder =
            model.operators.into_iter().fold(builder, |all, it| all.operator(it.name, it.op_type));
        if !arguments.no_twin {
            builder = builder.twin(bytes);
        }
    }
    let image = builder.build();
    read(&image).map_err(|error| format!("these options give no model that loads: {error}"))?;
    Ok(image)
}

/// A model that ATC has compiled may have taken hours, and is never replaced.
fn write(path: &Path, image: &[u8]) -> std::io::Result<()> {
    if !path.exists() {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::create_new(path)?;
    }
    let is_ours = path.is_file()
        && (path.metadata()?.len() == 0
            || read_from(File::open(path)?).is_ok_and(|it| it.is_stand_in));
    if !is_ours {
        return Err(std::io::Error::other(
            "it is not a stand-in, and is left as it is; name another file",
        ));
    }
    replace(path, image)
}

pub fn run(arguments: Arguments) -> Result<String, String> {
    let mut path = arguments.output.clone();
    if path.extension().is_none_or(|it| it != "om") {
        path.as_mut_os_string().push(".om");
    }
    write(&path, &build(&arguments)?)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(format!("Wrote {}. It runs on the simulated NPU, and on no real one.\n", path.display()))
}
