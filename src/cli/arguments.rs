//! The one definition of the options, from which help, completions and the man page all come.

use std::path::PathBuf;

use clap::{
    Args, CommandFactory, Parser, Subcommand, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use strum::VariantNames;

use crate::{
    format::OutputFormat,
    pipeline::{How, SetOp, Strategy},
    runner::Demo,
};

const EXAMPLES: &str = "\
Examples:
  tenon demo                                     watch a three-job semi-join run
  tenon orders.csv customers.csv                 combine two files in the explorer
  tenon join orders.csv customers.csv --on id    join them from a script
  tenon set difference today.txt yesterday.txt   the lines that are new
  tenon run pipeline.toml -o out.parquet --watch keep an output up to date";

/// Joins and set operations on data files, in a terminal explorer or from scripts
#[derive(Parser)]
#[command(name = "tenon", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub explorer: ExplorerArguments,
}

#[derive(Args)]
pub struct ExplorerArguments {
    /// Files to open in the explorer, or a pipeline file to run there
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub screen: ScreenOptions,
    #[command(flatten)]
    pub read: ReadArguments,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Operation(Box<Operation>),
    /// Run a pipeline file
    #[command(
        after_help = "Example:\n  tenon run difference.toml --input reviews=full-amazon-meta.txt -o customers.csv"
    )]
    Run {
        #[arg(value_name = "PIPELINE.toml")]
        pipeline: PathBuf,
        /// Read one of the pipeline's inputs from another path
        #[arg(long = "input", value_name = "NAME=PATH", value_parser = named_path)]
        inputs: Vec<(String, PathBuf)>,
        #[command(flatten)]
        run: RunOptions,
    },
    /// Print a pipeline as Spark SQL
    #[command(after_help = "Example:\n  tenon sql pipeline.toml --sample logs=first-lines.tsv > pipeline.sql")]
    Sql {
        #[arg(value_name = "PIPELINE.toml")]
        pipeline: PathBuf,
        /// A local file that starts as an input on the cluster does, to learn its columns from
        #[arg(long = "sample", value_name = "NAME=PATH", value_parser = named_path)]
        samples: Vec<(String, PathBuf)>,
    },
    /// Open the explorer on built-in sample data
    Demo {
        #[arg(default_value = "semijoin")]
        demo: Demo,
        #[command(flatten)]
        screen: ScreenOptions,
    },
    /// Print a script that completes tenon's options in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the explorer's keys
    Keys,
    /// Print the man page
    Man,
}

#[derive(Subcommand)]
pub enum Operation {
    /// Put rows with the same key side by side, or keep the rows that have a partner
    #[command(after_help = "Examples:
  tenon join logs.tsv users.tsv --on user
  tenon join users.tsv logs.tsv --on user --how anti       users who are not in the log
  tenon join a.csv b.parquet --on email --on login --match case --explain")]
    Join {
        left: PathBuf,
        right: PathBuf,
        /// Which rows to give; semi and anti give the left rows that have a partner, or have none
        #[arg(long, default_value = "inner", value_parser = PossibleValuesParser::new(How::VARIANTS))]
        how: String,
        /// How to run it: semijoin holds the matching rows in memory, replicated one whole side, repartition neither
        #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(Strategy::VARIANTS))]
        strategy: String,
        /// Exit with 3, and write no output, if a smaller share of the left rows finds a partner
        #[arg(long, value_name = "SHARE")]
        min_match: Option<String>,
        #[command(flatten)]
        key: KeyArguments,
        #[command(flatten)]
        common: CommonArguments,
    },
    /// Compare the keys of two or more inputs
    #[command(after_help = "Examples:
  tenon set difference all.txt done.txt
  tenon set intersection jan.csv feb.csv mar.csv --on customer")]
    Set {
        /// Keys in the first input and no other, in all, in any, or in exactly one
        #[arg(value_parser = choice::<SetOp>())]
        operation: SetOp,
        #[arg(value_name = "FILE", num_args = 2.., required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        key: KeyArguments,
        #[command(flatten)]
        common: CommonArguments,
    },
    /// List each key once
    #[command(after_help = "Example:\n  tenon distinct logs.tsv --on user --where \"action = 'login'\"")]
    Distinct {
        file: PathBuf,
        #[command(flatten)]
        key: KeyArguments,
        #[command(flatten)]
        common: CommonArguments,
    },
    /// Count the rows of each key, and sum them up
    #[command(
        after_help = "Example:\n  tenon group orders.csv --on customer --agg 'sum(total)' --having 'count > 100'"
    )]
    Group {
        file: PathBuf,
        /// One more column: sum, min, max, mean or distinct of a column, as in sum(total)
        #[arg(long, value_name = "FUNCTION(COLUMN)")]
        agg: Vec<String>,
        /// Keep the groups that pass, as in 'count > 100'
        #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
        having: Option<String>,
        #[command(flatten)]
        key: KeyArguments,
        #[command(flatten)]
        common: CommonArguments,
    },
    /// Keep the rows that pass --where, or convert between formats
    #[command(after_help = "Examples:
  tenon filter users.tsv --where \"age >= 65 and state in ('CA', 'OR')\" --select user,age
  tenon filter events.jsonl.gz -o events.parquet")]
    Filter {
        file: PathBuf,
        #[command(flatten)]
        common: CommonArguments,
    },
}

#[derive(Args, Default)]
#[command(next_help_heading = "Keys")]
pub struct KeyArguments {
    /// The key's columns, by name or by position from 1; once for all inputs, or once for each
    #[arg(long, value_name = "A,B")]
    pub on: Vec<String>,
    /// How keys compare: exact, or any of case,number,date,invisible
    #[arg(long = "match", value_name = "RULES")]
    pub matching: Vec<String>,
    /// Order a join by its key; other results always are
    #[arg(long)]
    pub sort: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Rows and columns")]
pub struct CommonArguments {
    /// Keep the rows that pass this SQL condition; once for all inputs, or once for each
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub filter: Vec<String>,
    /// The output's columns
    #[arg(long, value_name = "A,B")]
    pub select: Vec<String>,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub read: ReadArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Reading (once for all inputs, or once for each; '' leaves an input to detection)")]
pub struct ReadArguments {
    /// csv, tsv, kv, lines, jsonl, json, parquet, arrow, xlsx or amazon-meta
    #[arg(long)]
    format: Vec<String>,
    /// Each line with a match is a row, and each named group a column
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Vec<String>,
    /// The separator: one character, tab or space
    #[arg(long, value_name = "CHAR")]
    delimiter: Vec<String>,
    /// The quote: one character, or none
    #[arg(long, value_name = "CHAR")]
    quote: Vec<String>,
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no")]
    header: Vec<String>,
    /// Lines to skip at the top
    #[arg(long, value_name = "N")]
    skip: Vec<String>,
    /// The text's encoding, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Vec<String>,
    /// The mark before a fraction
    #[arg(long, value_name = ".|,")]
    decimal: Vec<String>,
    /// Whether 02/03/2024 has the day or the month first
    #[arg(long, value_name = "dmy|mdy")]
    date_order: Vec<String>,
    /// A workbook's sheet, by name or by number from 1
    #[arg(long, value_name = "NAME")]
    sheet: Vec<String>,
    /// Stop at a row that can't be read, or set it aside and count it
    #[arg(long, value_name = "fail|skip")]
    bad_rows: Vec<String>,
}

impl ReadArguments {
    /// Each option's values, in the order of `ReadOptions::NAMES`.
    pub fn values(&self) -> [&[String]; 11] {
        let Self { format, pattern, delimiter, quote, header, skip, encoding, decimal, date_order, sheet, bad_rows } =
            self;
        [format, pattern, delimiter, quote, header, skip, encoding, decimal, date_order, sheet, bad_rows]
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct RunOptions {
    /// Write the result to this file, in the format of its extension
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The result's format
    #[arg(long, value_name = "FORMAT", value_parser = choice::<OutputFormat>())]
    pub to: Option<OutputFormat>,
    /// Write the run's jobs and counters as JSON
    #[arg(long, value_name = "PATH")]
    pub report: Option<PathBuf>,
    /// Write every job's output under this folder, as Hadoop would
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub keep: Option<PathBuf>,
    /// Account for every key: what matched, what did not, and why
    #[arg(long)]
    pub explain: bool,
    /// Follow one key through the inputs and the jobs
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    pub trace: Option<String>,
    /// Stay, and run again when an input changes
    #[arg(long)]
    pub watch: bool,
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub resources: Resources,
}

#[derive(Args)]
#[command(next_help_heading = "Explorer")]
pub struct ScreenOptions {
    /// terminal, dark, light, or the path of a theme file
    #[arg(long, value_name = "THEME", env = "TENON_THEME")]
    pub theme: Option<String>,
    #[command(flatten)]
    pub resources: Resources,
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Memory to use before spilling to temporary files, such as 2G [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory: Option<usize>,
    /// Bytes of input for each map task [default: 256K]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub split_size: Option<usize>,
    /// Run on Spark, through Spark Connect; paths are then the cluster's
    #[arg(long, value_name = "sc://HOST:PORT", env = "TENON_SPARK", hide_env_values = true)]
    pub spark: Option<String>,
}

fn choice<T: VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static>()
-> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::VARIANTS).try_map(|text| text.parse())
}

fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok().filter(|bytes| *bytes > 0);
    bytes.map(|bytes| bytes.min(1 << 50) as usize).ok_or_else(|| "give a size such as 512M or 2G".into())
}

fn named_path(text: &str) -> Result<(String, PathBuf), String> {
    text.split_once('=').map(|(name, path)| (name.into(), path.into())).ok_or_else(|| "write it as NAME=PATH".into())
}

/// One page, with a section for each command.
pub fn man_page() -> std::io::Result<Vec<u8>> {
    let (mut command, mut page) = (Arguments::command().disable_help_subcommand(true), Vec::new());
    command.build();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for subcommand in command.get_subcommands() {
        let (man, mut body) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
        man.render_synopsis_section(&mut body)?;
        man.render_description_section(&mut body)?;
        man.render_options_section(&mut body)?;
        let body = String::from_utf8_lossy(&body).replace("\n.SH ", "\n.SS ");
        page.extend(format!(".SH \"TENON {}\"\n{body}", subcommand.get_name().to_uppercase()).bytes());
    }
    Ok(page)
}
