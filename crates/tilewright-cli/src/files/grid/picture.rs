//! A grey PNG. Missing cells are clear, and the others run from 1 at the least to 255 at the greatest.

use super::Style;
use anyhow::Result;
use std::{
    fs::File,
    io::{BufWriter, Read, Seek, Write},
};

pub struct Picture<'a> {
    file: &'a File,
    /// The cells wait here until their range is known.
    scratch: File,
    size: [usize; 2],
    range: [f32; 2],
}

impl<'a> Picture<'a> {
    pub fn new(file: &'a File, scratch: File, style: &Style) -> Self {
        Self {
            file,
            scratch,
            size: style.size,
            range: if style.shade { [1.0, 255.0] } else { [f32::MAX, f32::MIN] },
        }
    }

    pub fn write(&mut self, cells: &[f32]) -> Result<()> {
        let finite = cells.iter().filter(|cell| cell.is_finite());
        self.range =
            finite.fold(self.range, |[least, greatest], &cell| [least.min(cell), greatest.max(cell)]);
        Ok(self.scratch.write_all(bytemuck::cast_slice(cells))?)
    }

    pub fn finish(mut self) -> Result<()> {
        let ([rows, columns], [least, greatest]) = (self.size, self.range.map(f64::from));
        let mut encoder = png::Encoder::new(BufWriter::new(self.file), columns as u32, rows as u32);
        encoder.set_color(png::ColorType::Grayscale);
        encoder.set_trns(vec![0, 0]);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer_with_size(1 << 20)?;
        let (scale, mut cells) =
            (254.0 / (greatest - least).max(f64::MIN_POSITIVE * 1e3), vec![0f32; 1 << 18]);
        self.scratch.rewind()?;
        for start in (0..rows * columns).step_by(cells.len()) {
            cells.truncate(rows * columns - start);
            self.scratch.read_exact(bytemuck::cast_slice_mut(&mut cells))?;
            let grey = |&cell: &f32| ((f64::from(cell) - least) * scale + 1.5).clamp(1.0, 255.0) as u8;
            stream.write_all(&Vec::from_iter(cells.iter().map(grey)))?;
        }
        stream.finish()?;
        Ok(writer.finish()?)
    }
}
