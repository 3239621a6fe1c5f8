//! The language of features: a [`Term`] as it is built or written, and the products of columns that it stands for.

use std::fmt;

use smallvec::SmallVec;

use super::basis::{Basis, DEFAULT_DF, DEFAULT_STEPS};
use crate::message::text::{grouped, shortened};
use crate::message::{Error, ErrorKind, Result, require};
use crate::table::{Table, names};

const HIGHEST_POWER: usize = 10;
/// The most terms of one spline, or of one column's steps.
const LARGEST_BASIS: usize = 100;
/// The most products that one term may stand for.
const MOST_PRODUCTS: usize = 100_000;
/// How far brackets and operators may nest.
const DEEPEST: usize = 64;

const FUNCTIONS: &str = "the functions are log(a), log1p(a), spline(a), spline(a,df), steps(a) and steps(a,k)";

/// One item of [`Classifier::features`](crate::Classifier::features). Text converts into it, and it displays as text.
///
/// A name that is given to these functions is a column's, whatever signs it holds.
///
/// ```
/// use logitnet::{Classifier, Table, Term};
///
/// let curves = Term::spline("body_mass_g", 3).crossed(Term::column("species"));
/// assert_eq!(curves.to_string(), "spline(body_mass_g,3)*species");
/// let table = Table::read("examples/data/penguins.csv")?;
/// let model = Classifier::new().features([curves, Term::log("bill_depth_mm")]).fit(&table, "sex")?;
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Term(Form);

#[derive(Clone, Debug, PartialEq)]
enum Form {
    /// It is parsed beside a table, since text that is a column's name is that column.
    Text(String),
    All,
    Column(String, Option<Basis>),
    Power(Box<Term>, usize),
    Product(Vec<Term>),
    Crossing(Vec<Term>),
}

/// Most are one column alone.
pub(super) type Product = SmallVec<ColumnFactor, 1>;

/// A factor of a product, by its column's index in the table.
#[derive(Clone)]
pub(super) struct ColumnFactor {
    pub column: usize,
    pub basis: Option<Basis>,
    pub power: u8,
    /// Whether it was named, rather than being one of all the columns.
    pub is_named: bool,
}

impl<T: Into<String>> From<T> for Term {
    fn from(text: T) -> Self {
        Self(Form::Text(text.into()))
    }
}

impl Term {
    /// `.`: every column that the default would use.
    pub fn all() -> Self {
        Self(Form::All)
    }

    /// A column as it is.
    pub fn column(name: &str) -> Self {
        Self(Form::Column(name.to_owned(), None))
    }

    /// `log(a)`: the natural logarithm of a column whose values are above 0.
    pub fn log(column: &str) -> Self {
        Self(Form::Column(column.to_owned(), Some(Basis::Log)))
    }

    /// `log1p(a)`: the logarithm of one more than a column whose values are above -1.
    pub fn log1p(column: &str) -> Self {
        Self(Form::Column(column.to_owned(), Some(Basis::Log1p)))
    }

    /// `spline(a,df)`: R's natural cubic spline `ns(a, df)`. It contains the column's straight line, and replaces it.
    pub fn spline(column: &str, df: usize) -> Self {
        Self(Form::Column(column.to_owned(), Some(Basis::spline(df))))
    }

    /// `steps(a,k)`: up to `most` logistic units, spread over the column's quantiles.
    pub fn steps(column: &str, most: usize) -> Self {
        Self(Form::Column(column.to_owned(), Some(Basis::steps(most))))
    }

    pub(super) fn curve(column: &str, basis: Option<Basis>) -> Self {
        Self(Form::Column(column.to_owned(), basis))
    }

    /// `a^2`: a power of a numeric column, or of its logarithm.
    pub fn power(self, power: usize) -> Self {
        Self(Form::Power(Box::new(self), power))
    }

    /// `a:b`: the product alone.
    pub fn times(self, other: Self) -> Self {
        Self(Form::Product(vec![self, other]))
    }

    /// `a*b`: both, and their product.
    pub fn crossed(self, other: Self) -> Self {
        Self(Form::Crossing(vec![self, other]))
    }

    /// The outermost form of some text. Its parts stay text.
    fn parse(text: &str, table: &Table) -> Result<Self> {
        if table.has_column(text) {
            return Ok(Self::column(text));
        }
        let text = text.trim();
        let count = |what: &str, number: &str| {
            let message = format!("in `{text}`, the {what} `{}` is not a whole number", number.trim());
            number.trim().parse().map_err(|_| Error::settings(message, "write it as in age^2 or spline(age,4)"))
        };
        let raised = text.rsplit_once('^').filter(|(_, power)| !power.contains(['`', ')', ':', '*']));
        if !raised.is_some_and(|(base, _)| table.has_column(base)) {
            for (operator, form) in [('*', Form::Crossing as fn(_) -> _), (':', Form::Product)] {
                let parts = names::split(text, operator);
                if parts.len() > 1 {
                    let message = format!("in `{text}`, `{operator}` lacks a term on one side");
                    let help = format!("write it as in age{operator}sex");
                    require(parts.iter().all(|part| !part.trim().is_empty()), message, help)?;
                    return Ok(Self(form(parts.into_iter().map(Self::from).collect())));
                }
            }
        }
        if let Some((base, power)) = raised {
            return Ok(Self::from(base).power(count("power", power)?));
        }
        let name = |text: &str| match names::backticked(text) {
            Some((name, "")) if !table.has_column(text) => name,
            _ => text.trim().to_owned(),
        };
        let Some((function, inside, "")) = names::bracketed(text) else {
            let is_call = text.split_once('(').is_some_and(|(function, rest)| {
                let is_word = !function.is_empty() && function.chars().all(char::is_alphanumeric);
                is_word && (names::FUNCTIONS.contains(&function) || table.has_column(rest.trim_end_matches(')')))
            });
            require(!is_call, format!("`{text}` is neither a column nor a function of one"), FUNCTIONS)?;
            return Ok(if text == "." { Self::all() } else { Self::column(&name(text)) });
        };
        let arguments = if table.has_column(inside) { vec![inside] } else { names::split(inside, ',') };
        let column = name(arguments[0]);
        let is_plain = table.has_column(&column) || names::bracketed(&column).is_none();
        let message = format!("in `{text}`, `{function}` takes a column, not another term");
        require(function.is_empty() || is_plain, message, "add the inner term to the table as a column")?;
        Ok(match (function, &arguments[1..]) {
            ("", []) => Self::from(inside),
            ("log", []) => Self::log(&column),
            ("log1p", []) => Self::log1p(&column),
            ("spline", []) => Self::spline(&column, DEFAULT_DF),
            ("spline", [df]) => Self::spline(&column, count("size", df)?),
            ("steps", []) => Self::steps(&column, DEFAULT_STEPS),
            ("steps", [most]) => Self::steps(&column, count("size", most)?),
            _ => return Err(Error::settings(format!("`{text}` has too many arguments"), FUNCTIONS)),
        })
    }

    /// The products that it stands for, the shortest first. `all` are the columns of [`Term::all`].
    pub(super) fn products(&self, table: &Table, all: &[usize], depth: usize) -> Result<Vec<Product>> {
        require(depth < DEEPEST, "a feature is nested too deeply", "write it with fewer brackets")?;
        let of_part = |part: &Self| part.products(table, all, depth + 1);
        match &self.0 {
            Form::Text(text) => of_part(&Self::parse(text, table)?),
            Form::All => {
                let factor =
                    |&column: &usize| Product::from([ColumnFactor { column, basis: None, power: 1, is_named: false }]);
                Ok(all.iter().map(factor).collect())
            }
            Form::Column(name, basis) => {
                if basis.as_ref().and_then(Basis::size).is_some_and(|size| !(1..=LARGEST_BASIS).contains(&size)) {
                    let message = format!("in `{self}`, the size is not from 1 to {LARGEST_BASIS}");
                    return Err(Error::settings(message, "3 to 8 suits most columns"));
                }
                let column = table.position(name)?;
                Ok(vec![Product::from([ColumnFactor { column, basis: basis.clone(), power: 1, is_named: true }])])
            }
            Form::Power(base, power) => {
                let message =
                    format!("in `{self}`, the power `{power}` is not a whole number from 1 to {HIGHEST_POWER}");
                require((1..=HIGHEST_POWER).contains(power), message, "write a power as in age^2")?;
                match &Vec::from_iter(of_part(base)?.into_iter().flatten())[..] {
                    [
                        factor @ ColumnFactor {
                            power: 1,
                            is_named: true,
                            basis: None | Some(Basis::Log | Basis::Log1p),
                            ..
                        },
                    ] => Ok(vec![Product::from([ColumnFactor { power: *power as u8, ..factor.clone() }])]),
                    _ => Err(Error::settings(
                        format!("`{self}` is not a power of one column, or of its logarithm"),
                        "write a power as in age^2, and an interaction as in age*sex",
                    )),
                }
            }
            Form::Product(parts) | Form::Crossing(parts) => {
                let mut products = of_part(&parts[0])?;
                for part in &parts[1..] {
                    let next = of_part(part)?;
                    if products.len().saturating_mul(next.len()) > MOST_PRODUCTS {
                        let text = self.to_string();
                        let message =
                            format!("`{}` has more than {} products", shortened(&text, 60), grouped(MOST_PRODUCTS));
                        return Err(Error::new(ErrorKind::Limit, message, "name the products that you need"));
                    }
                    let pairs = products
                        .iter()
                        .flat_map(|left| next.iter().map(|right| left.iter().chain(right).cloned().collect()));
                    let pairs: Vec<_> = pairs.collect();
                    let is_crossed = matches!(self.0, Form::Crossing(_));
                    products = if is_crossed { [products, next, pairs].concat() } else { pairs };
                }
                products.sort_by_key(Product::len);
                Ok(products)
            }
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Brackets keep a looser operator inside a tighter one.
        let inner = |part: &Self, looser: &[char]| {
            let text = part.to_string();
            if looser.iter().any(|&sign| names::split(&text, sign).len() > 1) { format!("({text})") } else { text }
        };
        let joined = |parts: &[Self], sign: &str, looser: &[char]| {
            parts.iter().map(|part| inner(part, looser)).collect::<Vec<_>>().join(sign)
        };
        f.write_str(&match &self.0 {
            Form::Text(text) => text.clone(),
            Form::All => ".".to_owned(),
            Form::Column(name, None) => names::written(name),
            Form::Column(name, Some(basis)) => basis.call(&names::written(name)),
            Form::Power(base, power) => format!("{}^{power}", inner(base, &['*', ':'])),
            Form::Product(parts) => joined(parts, ":", &['*']),
            Form::Crossing(parts) => joined(parts, "*", &[]),
        })
    }
}
