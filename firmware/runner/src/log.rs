//! Turns a defmt stream back into text.

use anyhow::{Context, Result, bail};
use defmt_decoder::{DecodeError, Table};

/// One line per frame, led by its level if it has one.
pub fn decode(elf: &[u8], stream: &[u8]) -> Result<Vec<String>> {
    let table = Table::parse(elf)?.context("the firmware has no defmt table")?;
    let mut decoder = table.new_stream_decoder();
    decoder.received(stream);
    let mut lines = Vec::new();
    loop {
        match decoder.decode() {
            Ok(frame) => lines.push(frame.display(false).to_string()),
            Err(DecodeError::UnexpectedEof) => return Ok(lines),
            Err(DecodeError::Malformed) => bail!("a malformed defmt frame follows {lines:#?}"),
        }
    }
}
