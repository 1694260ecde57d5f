//! The Python code of a Jupyter notebook.

use std::path::Path;

use aclguard_checker::InputError;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The other cell magics hand their cell to another language, or to a file.
const PYTHON_MAGICS: [&str; 4] = ["%%time", "%%timeit", "%%capture", "%%prun"];

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow, default)]
    cells: Vec<Cell<'a>>,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    /// A string, or a list of them.
    #[serde(borrow)]
    source: Option<&'a RawValue>,
}

pub fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ipynb"))
}

/// The code cells in order. Each line has the number that it has in the file, as Jupyter saves it.
pub fn code(file: &str) -> Result<String, InputError> {
    let unreadable = |error: serde_json::Error| InputError {
        place: None,
        message: format!("it is no Jupyter notebook: {error}"),
        help: None,
    };
    // Jupyter creates a notebook as an empty file.
    let Notebook { cells } = serde_json::from_str(if file.trim().is_empty() { "{}" } else { file })
        .map_err(unreadable)?;
    let (mut code, mut lines, mut counted, mut wanted) = (String::new(), 0, 0, 0);
    for source in cells.iter().filter(|it| it.cell_type == "code").filter_map(|it| it.source) {
        let pieces = serde_json::from_str(source.get()).unwrap_or_else(|_| vec![source]);
        let mut is_python = true;
        for piece in pieces {
            let offset = piece.get().as_ptr().addr() - file.as_ptr().addr();
            (wanted, counted) = (wanted + file[counted..offset].matches('\n').count(), offset);
            for line in serde_json::from_str::<String>(piece.get()).map_err(unreadable)?.lines() {
                let words = line.trim_start();
                is_python &=
                    !line.starts_with("%%") || PYTHON_MAGICS.iter().any(|it| line.starts_with(it));
                code.extend(std::iter::repeat_n('\n', wanted.saturating_sub(lines)));
                if is_python && is_magic(words) {
                    code += &format!("{}pass", &line[..line.len() - words.len()]);
                } else if is_python {
                    code += line;
                }
                code.push('\n');
                lines = lines.max(wanted) + 1;
            }
        }
    }
    Ok(code + "\n")
}

/// A line that continues an expression may begin with `% ` or `!=`.
fn is_magic(line: &str) -> bool {
    line.starts_with(['%', '!', '?'])
        && !line.starts_with("% ")
        && !line.starts_with("%(")
        && !line.starts_with("!=")
}
