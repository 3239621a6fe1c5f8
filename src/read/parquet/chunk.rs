//! One column of one row group, decoded into cells.

use std::borrow::Cow;
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::record::Field;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::storage::Storage;
use crate::read::clock;
use crate::table::Vocabulary;

/// Values that are decoded at a time, so that they stay in the cache.
const BLOCK: usize = 4096;
/// From here on whole numbers stay words, as in text, so that an identifier keeps every digit.
const LONG_INTEGER: u128 = 10_u128.pow(15);
/// Text past this length counts as unpacked each time that a dictionary repeats it, since each time it is read.
const LONG_TEXT: usize = 1024;
const NANOSECONDS: u64 = 1_000_000_000;

/// What a column's stored values stand for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Booleans, numbers and text as they are.
    Plain,
    Unsigned,
    Decimal {
        scale: u32,
    },
    Float16,
    /// Days since 1970.
    Date,
    Time {
        per_second: u64,
    },
    /// Since 1970.
    Timestamp {
        per_second: u64,
    },
    Uuid,
    /// Older programs store text without saying so.
    Bytes,
}

impl Meaning {
    /// `None` for a part of a list, map or struct, and for values that make no cell, such as shapes.
    pub fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Converted;
        if column.path().parts().len() > 1 || column.max_rep_level() > 0 {
            return None;
        }
        let is_binary = matches!(column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
        // The older converted types are always filled in, where they can say the same.
        Some(match (column.converted_type(), column.logical_type_ref()) {
            (Converted::DECIMAL, _) => Self::Decimal { scale: column.type_scale().try_into().ok()? },
            (Converted::UINT_32 | Converted::UINT_64, _) => Self::Unsigned,
            (Converted::DATE, _) => Self::Date,
            (Converted::TIME_MILLIS, _) => Self::Time { per_second: 1000 },
            (Converted::TIME_MICROS, _) => Self::Time { per_second: 1_000_000 },
            (Converted::TIMESTAMP_MILLIS, _) => Self::Timestamp { per_second: 1000 },
            (Converted::TIMESTAMP_MICROS, _) => Self::Timestamp { per_second: 1_000_000 },
            (Converted::UTF8 | Converted::ENUM | Converted::JSON, _) => Self::Plain,
            (_, Some(LogicalType::Time(time))) if time.unit == TimeUnit::NANOS => {
                Self::Time { per_second: NANOSECONDS }
            }
            (_, Some(LogicalType::Timestamp(_))) => Self::Timestamp { per_second: NANOSECONDS },
            (_, Some(LogicalType::Float16)) => Self::Float16,
            (_, Some(LogicalType::Uuid)) => Self::Uuid,
            (Converted::NONE, None) if is_binary => Self::Bytes,
            _ if is_binary => return None,
            _ => Self::Plain,
        })
    }

    #[inline(always)]
    fn integer(self, signed: i64, unsigned: u64) -> Cell<'static> {
        match self {
            Self::Unsigned => decimal(unsigned.into(), 0),
            Self::Decimal { scale } => decimal(signed.into(), scale),
            Self::Date => word(Field::Date(signed as i32).to_string()),
            Self::Time { per_second } => word(clock::time(signed, per_second)),
            Self::Timestamp { per_second } => timestamp(signed, per_second),
            _ => decimal(signed.into(), 0),
        }
    }

    #[inline(always)]
    fn binary<'a>(self, value: &'a ByteArray, column: &ColumnDescPtr) -> Result<Cell<'a>> {
        let bytes = value.data();
        Ok(match self {
            Self::Decimal { scale } if (1..=16).contains(&bytes.len()) => {
                let highest = i128::from(bytes[0] as i8);
                decimal(bytes[1..].iter().fold(highest, |high, &byte| high << 8 | i128::from(byte)), scale)
            }
            Self::Decimal { .. } | Self::Float16 => match Field::convert_byte_array(column, value.clone())? {
                Field::Float16(half) => float(half.into()),
                long => float(long.to_string().parse().unwrap_or(f64::INFINITY)),
            },
            Self::Uuid => {
                let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                word([0..8, 8..12, 12..16, 16..20, 20..32].map(|part| hex.get(part).unwrap_or_default()).join("-"))
            }
            Self::Bytes => str::from_utf8(bytes).map_or_else(|_| word(bytes.escape_ascii().to_string()), word),
            _ => word(str::from_utf8(bytes)?),
        })
    }
}

enum Cell<'a> {
    Number(f64),
    Word(Cow<'a, str>),
}

fn word<'a>(text: impl Into<Cow<'a, str>>) -> Cell<'a> {
    Cell::Word(text.into())
}

/// NaN is a missing cell, and an infinity a word that the fit will refuse.
#[inline(always)]
fn float(value: f64) -> Cell<'static> {
    match value {
        _ if value.is_finite() => Cell::Number(value),
        _ if value.is_nan() => word(""),
        _ => word(value.to_string()),
    }
}

/// The `f64` that is nearest to `digits` / 10^`scale`.
#[inline(always)]
fn decimal(digits: i128, scale: u32) -> Cell<'static> {
    match (digits.unsigned_abs() < LONG_INTEGER, scale) {
        // Both numbers are exact, so their quotient is correctly rounded.
        (true, 0..=18) => Cell::Number(digits as i64 as f64 / 10_i64.pow(scale) as f64),
        (_, 0) => word(digits.to_string()),
        _ => float(format!("{digits}e-{scale}").parse().unwrap_or(f64::INFINITY)),
    }
}

fn timestamp(ticks: i64, per_second: u64) -> Cell<'static> {
    let per_day = 86_400 * per_second as i64;
    let days = ticks.div_euclid(per_day).clamp(i32::MIN.into(), i32::MAX.into());
    word(clock::moment(Field::Date(days as i32), ticks.rem_euclid(per_day), per_second))
}

pub(super) struct Chunk {
    storage: Arc<Storage>,
    reader: ColumnReader,
    column: ColumnDescPtr,
    meaning: Meaning,
}

impl Chunk {
    pub fn new(storage: &Arc<Storage>, metadata: &ColumnChunkMetaData, meaning: Meaning) -> Result<Self> {
        let pages = SerializedPageReader::new(storage.clone(), metadata, metadata.num_values() as usize, None)?;
        let column = metadata.column_descr_ptr();
        let reader = get_column_reader(column.clone(), Box::new(pages));
        Ok(Self { storage: storage.clone(), reader, column, meaning })
    }

    /// Fills `cells` with the next rows, and returns the words that they point to.
    pub fn decode(&mut self, cells: &mut [f64]) -> Result<Vocabulary> {
        use ColumnReader::*;
        let Self { storage, reader, column, meaning } = self;
        let mut long_text = 0;
        let mut count = |value: &ByteArray| {
            long_text += value.len().saturating_sub(LONG_TEXT);
            storage.check_unpacked(long_text)
        };
        match reader {
            BoolColumnReader(it) => fill(it, cells, |&value| Ok(word(if value { "true" } else { "false" }))),
            Int32ColumnReader(it) => fill(it, cells, |&value| Ok(meaning.integer(value.into(), (value as u32).into()))),
            Int64ColumnReader(it) => fill(it, cells, |&value| Ok(meaning.integer(value, value as u64))),
            Int96ColumnReader(it) => fill(it, cells, |value| Ok(timestamp(value.to_micros(), 1_000_000))),
            FloatColumnReader(it) => fill(it, cells, |&value| Ok(float(value.into()))),
            DoubleColumnReader(it) => fill(it, cells, |&value| Ok(float(value))),
            ByteArrayColumnReader(it) => {
                fill(it, cells, |value| count(value).and_then(|()| meaning.binary(value, column)))
            }
            FixedLenByteArrayColumnReader(it) => {
                fill(it, cells, |value| count(value).and_then(|()| meaning.binary(value, column)))
            }
        }
    }
}

fn fill<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    cells: &mut [f64],
    mut convert: impl FnMut(&T::T) -> Result<Cell<'_>>,
) -> Result<Vocabulary> {
    let mut words = Vocabulary::default();
    // A definition level of 0 is a null, which has no value. A column that cannot have nulls has no levels.
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    for (block, start) in cells.chunks_mut(BLOCK).zip((0..).step_by(BLOCK)) {
        levels.clear();
        values.clear();
        let (rows, filled, _) = reader.read_records(block.len(), Some(&mut levels), None, &mut values)?;
        if rows < block.len() {
            return Err(ParquetError::EOF("a column has too few rows".to_owned()));
        }
        let mut values = values.iter();
        for (row, cell) in block.iter_mut().enumerate() {
            let value = if filled == rows || levels[row] == 1 { values.next() } else { None };
            *cell = match value.map_or(Ok(word("")), &mut convert)? {
                Cell::Number(number) => number,
                Cell::Word(text) => words.add(&text, start + row, 1),
            };
        }
    }
    Ok(words)
}
