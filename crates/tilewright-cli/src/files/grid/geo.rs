//! Where a GeoTIFF lies and what its values mean: the tags that carry through, and the size of a cell.

use anyhow::{Result, bail, ensure};
use tiff_reader::{ColorMap, Ifd, Tag, TagValue};
use tilewright::raster::Spacing;

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const MATRIX: u16 = 34264;
const KEYS: u16 = 34735;
const DOUBLES: u16 = 34736;
const TEXTS: u16 = 34737;
const RPC: u16 = 50844;
const METADATA: u16 = 42112;

const FOOT: f64 = 0.3048;
const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// The numbers of the keys that are read.
mod key {
    pub const MODEL: u16 = 1024;
    pub const RASTER: u16 = 1025;
    pub const GEOGRAPHIC: u16 = 2048;
    pub const ANGLE_UNIT: u16 = 2054;
    pub const RADIUS: u16 = 2057;
    pub const PROJECTED: u16 = 3072;
    pub const LENGTH_UNIT: u16 = 3076;
    pub const VERTICAL: u16 = 4096;
    pub const HEIGHT_UNIT: u16 = 4099;
}

#[derive(Clone, Default)]
pub struct Geo {
    tags: Vec<Tag>,
    /// GDAL's scale, offset and unit of the band, as its XML items.
    meaning: String,
    pub palette: Option<ColorMap>,
}

impl Geo {
    pub(super) fn of(ifd: &Ifd, band: usize) -> Self {
        let tags = [PIXEL_SCALE, TIE_POINTS, MATRIX, KEYS, DOUBLES, TEXTS, RPC].map(|code| {
            Some(Tag::new(
                code,
                match &ifd.tag(code)?.value {
                    // Keys point into the text, so a byte that was not UTF-8 must stay one byte.
                    TagValue::Ascii(text) => TagValue::Ascii(text.replace(char::REPLACEMENT_CHARACTER, "?")),
                    value => value.clone(),
                },
            ))
        });
        let (metadata, own) =
            (ifd.tag(METADATA).and_then(|tag| tag.value.as_str()), format!("sample=\"{band}\""));
        let items = metadata
            .unwrap_or_default()
            .split_inclusive("</Item>")
            .filter_map(|text| Some(&text[text.find("<Item")?..]));
        let wanted = |item: &&str| {
            ["scale", "offset", "unittype"]
                .iter()
                .any(|role| item.contains(&format!("{own} role=\"{role}\"")))
        };
        let meaning = items.filter(wanted).map(|item| item.replace(&own, "sample=\"0\"")).collect();
        Self { tags: tags.into_iter().flatten().collect(), meaning, palette: ifd.color_map().ok().flatten() }
    }

    /// The tags for an output, with the band's scale, offset and unit if it has the `same_values`.
    pub(super) fn tags(&self, same_values: bool) -> impl Iterator<Item = Tag> {
        let metadata =
            || Tag::new(METADATA, TagValue::Ascii(format!("<GDALMetadata>{}</GDALMetadata>", self.meaning)));
        self.tags.iter().cloned().chain((same_values && !self.meaning.is_empty()).then(metadata))
    }

    fn value(&self, code: u16) -> Option<&TagValue> {
        self.tags.iter().find(|tag| tag.code == code).map(|tag| &tag.value)
    }

    fn numbers(&self, code: u16) -> Vec<f64> {
        self.value(code).and_then(TagValue::as_f64_vec).unwrap_or_default()
    }

    fn key(&self, wanted: u16) -> Option<f64> {
        let entries = self.value(KEYS)?.as_u16_slice()?.as_chunks().0;
        match *entries.iter().skip(1).find(|entry| entry[0] == wanted)? {
            [_, 0, _, value] => Some(value.into()),
            [_, DOUBLES, _, at] => self.numbers(DOUBLES).get(usize::from(at)).copied(),
            _ => None,
        }
    }

    /// How far the raster's coordinates of a cell's corner are before those of the cell.
    fn corner(&self) -> f64 {
        if self.key(key::RASTER) == Some(2.0) { 0.5 } else { 0.0 }
    }

    /// The step east, the step south and the top edge, in the map's units. As in GDAL, the sign of
    /// a pixel scale is ignored: only a matrix makes a grid south-up.
    pub fn steps(&self) -> Result<Option<[f64; 3]>> {
        Ok(match (&self.numbers(PIXEL_SCALE)[..], &self.numbers(TIE_POINTS)[..], &self.numbers(MATRIX)[..]) {
            (&[east, south, ..], &[_, row, _, _, y, ..], _) => {
                Some([east, south.abs(), y + (row + self.corner()) * south.abs()])
            }
            (_, _, &[east, turn_x, _, _, turn_y, north, _, y, ..]) => {
                ensure!(
                    turn_x == 0.0 && turn_y == 0.0,
                    "the grid is rotated; warp it north-up, or give --cell-size"
                );
                Some([east, -north, y - self.corner() * north])
            }
            (&[east, south, ..], ..) => Some([east, south.abs(), f64::NAN]),
            (_, [], _) => None,
            _ => bail!("the grid is placed by control points and has no cell size; give --cell-size"),
        })
    }

    /// The metres in a unit of the map and in one of height, where the file says.
    fn units(&self) -> [Option<f64>; 2] {
        let keyed = |key| [1.0, FOOT, SURVEY_FOOT].get((self.key(key)? as usize).checked_sub(9001)?).copied();
        // A compound system may give only its codes and its name, in which EPSG marks a part in feet.
        let name = self.key(key::VERTICAL).and(self.value(TEXTS)).and_then(TagValue::as_str);
        let named = name.and_then(|name| name.split_once(" + ")).map(|(map, height)| {
            [map, height.split('|').next().unwrap_or_default()].map(|part| match () {
                _ if part.contains("(ftUS)") => SURVEY_FOOT,
                _ if part.contains("(ft)") => FOOT,
                _ => 1.0,
            })
        });
        let words = [
            ("m<", 1.0),
            ("met", 1.0),
            ("ft<", FOOT),
            ("feet<", FOOT),
            ("foot<", FOOT),
            ("US survey foot<", SURVEY_FOOT),
        ];
        let of_band = words
            .iter()
            .find(|(word, _)| self.meaning.contains(&format!("\"unittype\">{word}")))
            .map(|(_, unit)| *unit);
        [
            keyed(key::LENGTH_UNIT).or(named.map(|units| units[0])),
            keyed(key::HEIGHT_UNIT).or(named.map(|units| units[1])).or(of_band),
        ]
    }

    /// The size of a cell in the unit of the heights, given its [`steps`](Self::steps).
    pub fn spacing(&self, [east, south, top]: [f64; 3]) -> Result<Spacing> {
        let [length, height] = self.units();
        let unprojected = || self.key(key::GEOGRAPHIC).is_some() && self.key(key::PROJECTED).is_none();
        if !self.key(key::MODEL).map_or_else(unprojected, |model| model == 2.0) {
            let scale = length.zip(height).map_or(1.0, |(length, height)| length / height);
            return Ok(Spacing::new(east * scale, south * scale));
        }
        let degrees = match self.key(key::ANGLE_UNIT).map_or(9102, |unit| unit as u16) {
            9101 => 1f64.to_degrees(),
            9102 | 9122 => 1.0,
            9105 => 0.9,
            unit => bail!("its angles are in unit {unit}, which is not supported; give --scale"),
        };
        let spacing = Spacing::geographic(east * degrees, south * degrees, top * degrees);
        let size =
            self.key(key::RADIUS).map_or(1.0, |radius| radius.to_radians() / Spacing::METRES_PER_DEGREE);
        let scale = size / height.unwrap_or(1.0);
        Ok(Spacing { east: spacing.east * scale, south: spacing.south * scale, ..spacing })
    }

    /// The same extent, with `to` rows and columns in place of `from`.
    pub fn resampled(&self, from: [usize; 2], to: [usize; 2]) -> Self {
        let ([across, down], corner) =
            ([1, 0].map(|axis| from[axis] as f64 / to[axis] as f64), self.corner());
        let adjusted = |tag: &Tag| {
            let mut numbers = self.numbers(tag.code);
            match (tag.code, &mut numbers[..]) {
                (PIXEL_SCALE, [east, south, ..]) => (*east, *south) = (*east * across, *south * down),
                (TIE_POINTS, points) => {
                    for [column, row, ..] in points.as_chunks_mut::<6>().0 {
                        (*column, *row) =
                            ((*column + corner) / across - corner, (*row + corner) / down - corner);
                    }
                }
                (MATRIX, matrix) => {
                    for [by_column, by_row, _, origin] in matrix.as_chunks_mut().0 {
                        *origin += corner * (*by_column * (across - 1.0) + *by_row * (down - 1.0));
                        (*by_column, *by_row) = (*by_column * across, *by_row * down);
                    }
                }
                // The offsets of a line and a sample count from a cell's centre. Their scales follow.
                (RPC, [_, _, line, sample, _, _, _, lines, samples, ..]) => {
                    (*line, *sample) = ((*line + 0.5) / down - 0.5, (*sample + 0.5) / across - 0.5);
                    (*lines, *samples) = (*lines / down, *samples / across);
                }
                _ => return tag.clone(),
            }
            Tag::new(tag.code, TagValue::Double(numbers))
        };
        Self { tags: self.tags.iter().map(adjusted).collect(), ..self.clone() }
    }
}
