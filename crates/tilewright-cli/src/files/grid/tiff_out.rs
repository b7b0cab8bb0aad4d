//! A GeoTIFF of one band. It is a BigTIFF if it passes 4 GiB.

use super::{Style, tiff_in::NODATA};
use crate::files::number::Number;
use anyhow::Result;
use bytemuck::Pod;
use num_traits::AsPrimitive;
use rayon::prelude::*;
use std::fs::File;
use tiff_core::{ByteOrder, Compression, PhotometricInterpretation, Predictor, SampleFormat, Tag, TagValue};
use tiff_writer::{
    ImageBuilder, ImageHandle, TiffWriteSample, TiffWriter, WriteOptions,
    compress::{BlockEncodingOptions, compress_block},
};
use tilewright::Missing;

const TILE: usize = 256;
/// Adding this to a small whole number leaves it in the low bits. Unlike a cast, that is vectorised.
const WHOLE: f32 = 12_582_912.0;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Codec {
    None,
    Deflate,
    Lzw,
    Zstd,
}

/// How a GeoTIFF is laid out.
#[derive(Clone, Copy, clap::Args)]
pub struct Packing {
    /// How to compress a GeoTIFF; each way has a predictor
    #[arg(long, value_enum, ignore_case = true, default_value = "none")]
    compress: Codec,
    /// Writes a GeoTIFF in tiles of up to 256 × 256, not in strips
    #[arg(long)]
    tiled: bool,
}

pub struct TiffOut<'a> {
    writer: TiffWriter<&'a File>,
    image: ImageHandle,
    written: usize,
    /// Rows that do not yet fill a row of blocks.
    waiting: Vec<f32>,
    number: Number,
    blocks: Blocks,
}

/// How rows become blocks.
struct Blocks {
    columns: usize,
    size: [usize; 2],
    tiled: bool,
    options: BlockEncodingOptions<'static>,
    /// What a missing cell becomes, the test for a value that would be taken for one, and what that becomes.
    missing: f32,
    taken: Missing,
    beside: f32,
}

impl Blocks {
    /// The block of these rows that starts at column `left`.
    fn encode<T: TiffWriteSample + Pod>(&self, rows: &[f32], left: usize) -> Result<Vec<u8>>
    where
        u32: AsPrimitive<T>,
    {
        let &Self { columns, size: [height, width], missing, taken, beside, .. } = self;
        let len = width * if self.tiled { height } else { rows.len() / columns };
        let mut bytes = vec![0; len * size_of::<T>()];
        for (to, from) in bytes.chunks_mut(width * size_of::<T>()).zip(rows.chunks(columns)) {
            for (to, &cell) in to.chunks_exact_mut(size_of::<T>()).zip(&from[left..]) {
                let stored = if cell.is_nan() {
                    missing
                } else if taken.holds(cell) {
                    beside
                } else {
                    cell
                };
                match size_of::<T>() {
                    4 => to.copy_from_slice(&stored.to_ne_bytes()),
                    _ => to.copy_from_slice(bytemuck::bytes_of::<T>(&(stored + WHOLE).to_bits().as_())),
                }
            }
        }
        match self.options.compression {
            Compression::None => Ok(bytes),
            _ => Ok(compress_block::<T>(&bytemuck::pod_collect_to_vec(&bytes), self.options, 0)?),
        }
    }
}

impl<'a> TiffOut<'a> {
    pub fn new(file: &'a File, style: &Style, Packing { compress, tiled }: Packing) -> Result<Self> {
        let ([rows, columns], number) = (style.size, style.number);
        let compression =
            [Compression::None, Compression::Deflate, Compression::Lzw, Compression::Zstd][compress as usize];
        let (format, predictor) = match number {
            Number::Signed(_) => (SampleFormat::Int, Predictor::Horizontal),
            Number::Unsigned(_) => (SampleFormat::Uint, Predictor::Horizontal),
            _ => (SampleFormat::Float, Predictor::FloatingPoint),
        };
        let predictor = if compression == Compression::None { Predictor::None } else { predictor };
        // The sides of a tile are multiples of 16.
        let size = if tiled {
            [rows, columns].map(|side| side.next_multiple_of(16).min(TILE))
        } else {
            [((1 << 16) / columns).max(1), columns]
        };
        let mut image = ImageBuilder::new(columns as u32, rows as u32)
            .bits_per_sample(8 * number.bytes() as u16)
            .sample_format(format)
            .compression(compression)
            .predictor(predictor);
        image = if tiled {
            image.tiles(size[1] as u32, size[0] as u32)
        } else {
            image.strips(size[0].min(rows) as u32)
        };
        let fits =
            |palette: &&tiff_core::ColorMap| style.same_values && palette.len() == 1 << (8 * number.bytes());
        if let Some(palette) = style.geo.palette.as_ref().filter(fits) {
            image = image.photometric(PhotometricInterpretation::Palette).color_map(palette.clone());
        }
        let text = match style.missing {
            missing if missing.is_nan() => "nan".into(),
            missing if missing.abs() < 1e15 => missing.to_string(),
            missing => format!("{missing:e}"),
        };
        let nodata = style.declared.then(|| Tag::new(NODATA, TagValue::Ascii(text)));
        let image = style.geo.tags(style.same_values).chain(nodata).fold(image, ImageBuilder::tag);

        let byte_order =
            if cfg!(target_endian = "big") { ByteOrder::BigEndian } else { ByteOrder::LittleEndian };
        let mut writer = TiffWriter::new(file, WriteOptions { byte_order, ..WriteOptions::auto() })?;
        let options = BlockEncodingOptions {
            byte_order,
            compression,
            predictor,
            samples_per_pixel: 1,
            row_width_pixels: size[1],
            jpeg_options: None,
            jpeg_sampling: None,
            deflate_level: None,
        };
        let missing = style.missing as f32;
        let taken = Missing::new((style.declared && number.is_float()).then_some(missing));
        let beside = if missing == 0.0 { f32::MIN_POSITIVE } else { missing * (1.0 - 1e-6) };
        let blocks = Blocks { columns, size, tiled, options, missing, taken, beside };
        Ok(Self { image: writer.add_image(image)?, writer, written: 0, waiting: Vec::new(), number, blocks })
    }

    pub fn write(&mut self, cells: &[f32]) -> Result<()> {
        let block_row = self.blocks.size[0] * self.blocks.columns;
        let (head, rest) = cells
            .split_at(cells.len().min(self.waiting.len().next_multiple_of(block_row) - self.waiting.len()));
        self.waiting.extend(head);
        if self.waiting.len() == block_row {
            self.write_waiting()?;
        }
        let (whole, tail) = rest.split_at(rest.len() - rest.len() % block_row);
        self.waiting.extend(tail);
        self.write_blocks(whole)
    }

    fn write_waiting(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        self.write_blocks(&waiting)
    }

    fn write_blocks(&mut self, cells: &[f32]) -> Result<()> {
        let encode = match self.number {
            Number::Unsigned(1) => Blocks::encode::<u8>,
            Number::Unsigned(_) => Blocks::encode::<u16>,
            Number::Signed(1) => Blocks::encode::<i8>,
            Number::Signed(_) => Blocks::encode::<i16>,
            _ => Blocks::encode::<f32>,
        };
        let Blocks { columns, size: [height, width], .. } = self.blocks;
        let places = cells
            .chunks(height * columns)
            .flat_map(|rows| (0..columns).step_by(width).map(move |left| (rows, left)));
        // A few at a time, so that they are written while they are in the cache.
        for places in Vec::from_iter(places).chunks(4 * rayon::current_num_threads()) {
            let encoded: Result<Vec<_>> =
                places.par_iter().map(|&(rows, left)| encode(&self.blocks, rows, left)).collect();
            for block in encoded? {
                self.writer.write_block_raw(&self.image, self.written, &block)?;
                self.written += 1;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_waiting()?;
        Ok(self.writer.finish().map(drop)?)
    }
}
