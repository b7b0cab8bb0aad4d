//! One band of a TIFF's first image.

use super::{Geo, choose_band};
use crate::files::number::{Encoding, Number};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::{ops::Range, path::Path};
use tiff_reader::{ByteOrder, Ifd, OpenOptions, RasterLayout, TiffError, TiffFile};

pub const NODATA: u16 = 42113;
/// The most bytes that a row of blocks may decode to.
const MAX_BLOCK_ROW_BYTES: usize = 4 << 30;
const LERC: u16 = 34887;

pub struct Tiff {
    file: TiffFile,
    layout: RasterLayout,
    band: usize,
    /// Of decoded blocks.
    pub encoding: Encoding,
    /// What the cells of a block that is left out hold.
    absent: f32,
    /// The rows and columns of a strip or tile.
    block: [usize; 2],
    /// Where each of the band's blocks starts; 0 if a sparse file leaves it out.
    offsets: Vec<u64>,
}

fn explained(error: TiffError) -> anyhow::Error {
    match error {
        TiffError::Truncated { .. } | TiffError::OffsetOutOfBounds { .. } => {
            anyhow!("the file is cut short: {error}")
        }
        _ => anyhow!("{error}"),
    }
}

impl Tiff {
    pub fn open(path: &Path, band: Option<usize>, nodata: Option<f64>) -> Result<Self> {
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "this is not a regular file");
        ensure!(metadata.len() >= 8, "the file is empty, or cut short in its header");
        let options = OpenOptions {
            block_cache_bytes: 0,
            decode_output_bytes: MAX_BLOCK_ROW_BYTES,
            ..OpenOptions::default()
        };
        let file = TiffFile::open_with_options(path, options).map_err(explained)?;
        let ifd = file.ifds().first().context("the file holds no image; it may be cut short")?;
        let layout = ifd.raster_layout().map_err(explained)?;
        let band = choose_band(band, layout.samples_per_pixel)?;
        let number = match (layout.sample_format, layout.bytes_per_sample) {
            (1, bytes) => Number::Unsigned(bytes),
            (2, bytes) => Number::Signed(bytes),
            (3, 4) => Number::F32,
            (3, 8) => Number::F64,
            (format, _) => {
                let bits = layout.bits_per_sample;
                bail!(
                    "its samples are {bits} bits of format {format}; only integers, f32 and f64 are supported"
                )
            }
        };
        let (block, offsets, counts) = match ifd.tile_height().zip(ifd.tile_width()) {
            Some((rows, columns)) => ([rows, columns], ifd.tile_offsets(), ifd.tile_byte_counts()),
            None => (
                [ifd.rows_per_strip().min(ifd.height()), ifd.width()],
                ifd.strip_offsets(),
                ifd.strip_byte_counts(),
            ),
        };
        let (block, (offsets, counts)) =
            (block.map(|side| side.max(1) as usize), offsets.zip(counts).unwrap_or_default());
        let blocks = layout.height.div_ceil(block[0]) * layout.width.div_ceil(block[1]);
        let first = if layout.planar_configuration == 2 { band * blocks } else { 0 };
        let extents = Vec::from_iter(offsets.into_iter().zip(counts).skip(first).take(blocks));
        ensure!(
            extents.len() == blocks,
            "the file is damaged: it lists {} of its {blocks} blocks",
            extents.len()
        );
        let end = extents.iter().map(|(offset, count)| offset.saturating_add(*count)).max().unwrap_or(0);
        ensure!(
            end <= metadata.len(),
            "the file is cut short: its cells need {end} bytes, and there are {}",
            metadata.len()
        );

        let offsets = extents.iter().map(|&(offset, count)| if count == 0 { 0 } else { offset }).collect();
        let text =
            ifd.tag(NODATA).and_then(|tag| tag.value.as_str()).map(str::trim).filter(|text| !text.is_empty());
        let own = text.and_then(|text| text.parse::<f64>().ok());
        ensure!(
            text.is_none() || nodata.or(own).is_some(),
            "its nodata value {:?} is no number; give --nodata",
            text.unwrap_or_default()
        );
        let (encoding, absent) =
            (Encoding { number, nodata: nodata.or(own), ..Encoding::NATIVE_F32 }, own.unwrap_or(0.0));
        let absent = if Some(absent) == encoding.nodata { f32::NAN } else { absent as f32 };
        // The most that each codec can expand its bytes by.
        let expansion = match ifd.compression() {
            1 => 1,
            // PackBits, deflate, LZW and zstd.
            32773 => 64,
            8 | 32946 => 1032,
            5 => 2731,
            50000 => 1 << 15,
            LERC if file.byte_order() == ByteOrder::BigEndian => bail!("big-endian LERC is not supported"),
            _ => u64::MAX,
        };
        let tiff = Self { file, layout, band, encoding, absent, block, offsets };
        let row_bytes =
            layout.width.saturating_mul(tiff.interleaved()).saturating_mul(layout.bytes_per_sample);
        ensure!(
            row_bytes.saturating_mul(tiff.block_rows()) <= MAX_BLOCK_ROW_BYTES,
            "a row of its blocks is past the limit of 4 GiB; save it in smaller strips or tiles"
        );
        let bits = (block[1] * tiff.interleaved()) as u64 * u64::from(layout.bits_per_sample);
        let whole = |(index, &(_, count)): (usize, &(u64, u64))| {
            let rows = block[0].min(layout.height - index / layout.width.div_ceil(block[1]) * block[0]);
            count == 0 || count.saturating_mul(expansion) >= (rows as u64).saturating_mul(bits / 8)
        };
        ensure!(
            extents.iter().enumerate().all(whole),
            "the file is damaged: a block is too short for its cells"
        );
        Ok(tiff)
    }

    fn ifd(&self) -> &Ifd {
        &self.file.ifds()[0]
    }

    pub fn size(&self) -> [usize; 2] {
        [self.layout.height, self.layout.width]
    }

    pub fn geo(&self) -> Geo {
        Geo::of(self.ifd(), self.band)
    }

    /// The samples of each cell in a block.
    fn interleaved(&self) -> usize {
        if self.layout.planar_configuration == 2 { 1 } else { self.layout.samples_per_pixel }
    }

    /// Whether its rows lie in the file as they are, so that a strip of any size can be read in part.
    fn is_plain(&self) -> bool {
        let ifd = self.ifd();
        !ifd.is_tiled()
            && !self.layout.is_bit_packed()
            && [ifd.compression(), ifd.predictor(), ifd.fill_order()] == [1; 3]
            && ifd.photometric_interpretation() != Some(6)
    }

    pub fn block_rows(&self) -> usize {
        if self.is_plain() { 1 } else { self.block[0].min(self.layout.height) }
    }

    /// Fills `cells` with these `rows`.
    pub fn read(&self, rows: Range<usize>, cells: &mut [f32]) -> Result<()> {
        let ([block_rows, block_columns], columns) = (self.block, self.layout.width);
        if self.is_plain() {
            let encoding =
                Encoding { big_endian: self.file.byte_order() == ByteOrder::BigEndian, ..self.encoding };
            let (samples, bytes) = (self.interleaved(), encoding.bytes());
            for strip in rows.start / block_rows..rows.end.div_ceil(block_rows) {
                let part = rows.start.max(strip * block_rows)..rows.end.min((strip + 1) * block_rows);
                if self.offsets[strip] != 0 {
                    let offset =
                        self.offsets[strip] + (part.start % block_rows * columns * samples * bytes) as u64;
                    let stored = self
                        .file
                        .source()
                        .read_exact_at(offset, part.len() * columns * samples * bytes)
                        .map_err(explained)?;
                    let cells = &mut cells[(part.start - rows.start) * columns..][..part.len() * columns];
                    encoding.decode(&stored[self.band % samples * bytes..], samples, cells);
                }
            }
        } else {
            let stored = match self.layout.samples_per_pixel {
                // This copies whole rows, and the other a sample at a time.
                1 => self.file.read_window_bytes(0, rows.start, 0, rows.len(), columns),
                _ => self.file.read_band_window_bytes(0, self.band, rows.start, 0, rows.len(), columns),
            };
            let stored = stored.map_err(explained)?;
            self.encoding.decode(&stored, 1, cells);
        }
        for (row, cells) in rows.zip(cells.chunks_mut(columns)) {
            let offsets = &self.offsets[row / block_rows * columns.div_ceil(block_columns)..];
            cells
                .chunks_mut(block_columns)
                .zip(offsets)
                .filter(|(_, offset)| **offset == 0)
                .for_each(|(cells, _)| cells.fill(self.absent));
        }
        Ok(())
    }
}
