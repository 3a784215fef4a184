use std::io::{Cursor, Write, read_to_string};

use encoding_rs::{GB18030, WINDOWS_1252};
use rust_xlsxwriter::{Format, Workbook};

use super::*;

const CLEAN: &str =
    "sku,name,price,stock\n007,男士运动鞋（限量版）,1299.50,0\nb,\"Mug, \"\"large\"\"\",0.07,1200\nc,,,\n";

fn items(bytes: &[u8]) -> Parsed<ItemLine> {
    File { bytes, encoding: None, currency: Currency::EUR }.items()
}

fn rows(bytes: &[u8]) -> Vec<ItemLine> {
    let Parsed { rows, problems, .. } = items(bytes);
    assert_eq!(problems, [], "{}", String::from_utf8_lossy(bytes));
    rows.into_iter().map(|(_, row)| row).collect()
}

fn problems(bytes: &[u8]) -> String {
    items(bytes).problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

fn workbook(sheets: usize, sku: f64) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "Notes").unwrap();
    for _ in 0..sheets {
        let sheet = book
            .add_worksheet()
            .write(0, 1, "Spring items")
            .unwrap()
            .write_row(2, 1, ["SKU", "Name", "Price", "Stock"])
            .unwrap();
        sheet.write_with_format(3, 1, 7, &Format::new().set_num_format("000")).unwrap();
        sheet.write(3, 2, "男士运动鞋（限量版）").unwrap().write_row(3, 3, [1299.5, 0.0]).unwrap();
        sheet.write_row(5, 1, ["b", "Mug, \"large\""]).unwrap().write_row(5, 3, [0.01 + 0.06, 1200.0]).unwrap();
        sheet.write(1_000_000, 1, sku).unwrap();
    }
    book.save_to_buffer().unwrap()
}

/// As libraries write it, which cannot work out formulas.
fn with_uncalculated_price() -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().write_row(0, 0, ["sku", "name", "price", "stock"]).unwrap();
    sheet.write(1, 0, "a").unwrap().write_formula(1, 2, "=2*3").unwrap();
    let mut saved = zip::ZipArchive::new(Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let mut changed = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..saved.len() {
        let part = saved.by_index(index).unwrap();
        changed.start_file(part.name().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
        changed.write_all(read_to_string(part).unwrap().replace("</f><v>0</v>", "</f><v/>").as_bytes()).unwrap();
    }
    changed.finish().unwrap().into_inner()
}

#[test]
fn a_file_gives_the_same_rows_however_it_was_saved() {
    let clean = rows(CLEAN.as_bytes());
    let expected = [("007", Some(129_950), Some(0)), ("b", Some(7), Some(1200)), ("c", None, None)];
    assert_eq!(
        clean.iter().map(|row| (row.sku.as_str(), row.price.map(Money::minor_units), row.stock)).collect::<Vec<_>>(),
        expected
    );

    let german = "sep=;\nPreisliste;;;\n\nStock;SKU ; Name;PRICE;Notiz\n0;007;男士运动鞋（限量版）;1.299,50 €;x\n;;;;\n1.200;b;\"Mug, \"\"large\"\"\";0,07\n;c\n";
    let utf16 = format!("\u{feff}{}", german.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace("1200\n", "1200,\n").into(),
        CLEAN.replace("stock", "stock,note").replace("1200", "1200,\"two \"\"long\"\"\nlines\"").into(),
        german.into(),
        utf16,
        GB18030.encode(CLEAN).0.into_owned(),
    ] {
        assert_eq!(rows(&saved), clean);
    }
    let from_sheet = rows(&workbook(1, 42.0));
    assert_eq!((&from_sheet[..2], from_sheet[2].sku.as_str()), (&clean[..2], "42"));
}

#[test]
fn a_short_name_is_read_rightly_or_not_at_all() {
    let file = |name: &str| format!("sku,name,price,stock\na,{name},1,1\n");
    for (encoding, names) in [
        (GB18030, &["鞋", "茅台", "手机", "运动鞋", "T恤", "红茶", "水杯", "钢笔", "李玥", "王喆", "钱堃"][..]),
        (encoding_rs::UTF_8, &["鞋", "Café", "Sac à dos", "£5 card", "Мяч", "футболка", "🎟"]),
        (WINDOWS_1252, &["Café", "Crème brûlée", "Größe", "Hélène"]),
    ] {
        for name in names {
            let bytes = encoding.encode(&file(name)).0.into_owned();
            let named = File { bytes: &bytes, encoding: Some(encoding.name()), currency: Currency::EUR }.items();
            assert_eq!(named.rows[0].1.name.as_ref().unwrap().as_str(), *name);
            assert!(
                items(&bytes).rows == named.rows
                    || (encoding != encoding_rs::UTF_8 && problems(&bytes).contains("line 2: could be")),
                "{name}"
            );
        }
    }
}

#[test]
fn each_bad_row_is_named_by_its_line() {
    let file = "Title\n\nsku,name,price,stock\na,A,1,-1\n\n\nb,B,1,1\r\nb,B,1,1\n,C,1,1\nd,D,19,99,1\ne,E,1.2345,1\nf,F,1,2.5\n1.23E+12,G,1,1\nh,\"H,1,1\ni,I,1,1\n";
    let expected = [
        "4: stock: must not be negative",
        "8: sku: \"b\" is on line 7 too",
        "9: sku: is blank",
        "10: has more cells",
        "11: price: \"1.2345\" has more than 2",
        "12: stock: \"2.5\" is not a whole",
        "13: sku: 1.23E+12",
        "14: has a quote that is not closed",
    ];
    let found = problems(file.as_bytes());
    assert!(
        found.lines().count() == expected.len() && expected.iter().all(|problem| found.contains(problem)),
        "{found}"
    );

    for (file, cause) in [
        (&b""[..], "no column called sku"),
        (b"sku;name;prize;stock\na;b;1;1", "no column called price:"),
        (b"sku,name,price,stock,Price\n", "line 1: the header has price twice"),
        (b"sku,name,price,stock\n\n", "no rows"),
        (b"sku,name,price,stock\na,A,1,2\nTotal:,,1,2\n", "line 3: sku: \"Total:\" looks like a sum"),
        (b"sku,name,price,stock,note\na,A,1,2,\"oh\nb,B,1,2,\"no\n", "line 2: has a quote that is not closed"),
        (b"sku,name,price,stock\na,\"A,1,2", "line 2: has a quote that is not closed"),
        (b"sku,name,price,stock\na,A,1,250.00,\n", "line 2: has more cells"),
        (b"sku,name,price,stock,note\na,A,19,99,5,\n", "line 2: has more cells"),
        (b"sku,name,price,stock\na,A,2.50,1.000\n", "line 2: stock: \"1.000\" could have thousands"),
        (&with_uncalculated_price(), "line 2: price: is a formula without its result"),
        (b"\xd0\xcf\x11\xe0 an old workbook", "save it as .xlsx"),
        (&workbook(2, 1.0), "keep only one"),
        (&workbook(1, 4e15), "line 1000001: sku: 4000000000000000 is a long number"),
        (format!("sku,name,price,stock\n{}", "a,,,\n".repeat(200_001)).as_bytes(), "at most 200000 rows"),
    ] {
        assert!(problems(file).contains(cause), "{cause}: {}", problems(file));
    }
}

#[test]
fn money_is_exact_or_refused() {
    use Currency::{CNY, JPY, KWD, USD};

    #[rustfmt::skip]
    let table = [
        (USD, "19.99", "1999"), (USD, "19,99", "1999"), (USD, ".5", "50"), (USD, "$1,299.00", "129900"), (USD, "1 299,5 usd", "129950"),
        (USD, "1'299", "129900"), (USD, "1,299,000", "129900000"), (USD, "12,34,567.00", "123456700"), (USD, "0.500", "50"),
        (USD, "(5.00)", "-500"), (USD, "-$5", "-500"), (USD, "90071992547409.91", "9007199254740991"),
        (USD, "1,299\nbob;2.50", "129900"), (USD, "1.299\nbob;2,50", "129900"), (USD, "1.299\nbob;2.50", "more than 2 decimals"),
        (USD, "1,299", "thousands or decimals"), (USD, "1,299\nbob;2.50\ncat;2,50", "thousands or decimals"),
        (USD, "5\n合计;5", "looks like a sum"), (USD, "5 €", "not an amount in USD"), (USD, "5%", "not an amount"), (USD, "1e3", "not a number"), (USD, "1,2,3", "not a number"),
        (USD, "1 2", "not a number"), (USD, "--5", "not a number"), (USD, "90071992547409.92", "too large"), (USD, "free", "not a number"),
        (JPY, "¥1200", "1200"), (JPY, "12.5", "not a whole number"), (CNY, "￥9.9", "990"), (CNY, "9.9元", "990"), (KWD, "1.25", "1250"),
    ];
    for (currency, written, expected) in table {
        let parsed =
            File { bytes: format!("\u{feff}buyer;amount\nann;{written}").as_bytes(), encoding: None, currency }
                .credits();
        match parsed.problems.first() {
            Some(problem) => {
                assert!(expected.parse::<i64>().is_err() && problem.detail.contains(expected), "{written}: {problem}")
            }
            None => assert_eq!(parsed.rows[0].1.1.to_string(), expected, "{written}"),
        }
    }
}

#[test]
fn a_spreadsheet_is_given_text_that_stays_text() {
    for kept in ["ann", "12345", "ann@example.com", "a=1", "mark1", "e", "{\"a\":1}", "鞋"] {
        assert_eq!(export::as_text(kept), kept);
    }
    for guarded in
        ["=1+1", " @SUM(A1)", "-2", "+1", "007", "123456789012", "1-2", "1E5", "MAR1", "1.10", "TRUE", "'quoted"]
    {
        assert_eq!(export::as_text(guarded), format!("'{guarded}"));
    }
    assert_eq!(export::as_text("a;b;=1+1;\"@x"), "a;b;'=1+1;'\"@x");
}

#[test]
fn fuzzed_files_give_amounts_that_can_be_written_and_read_again() {
    sellout_testbed::fuzz(
        &[CLEAN.as_bytes(), "sku;name;price;stock\na;b;(1.299,50 €);1 000\nb;c;1,5;2".as_bytes()],
        |bytes| {
            for price in items(bytes).rows.iter().filter_map(|(_, row)| row.price) {
                let again = format!("sku,name,price,stock\na,b,{},1", as_written(price.minor_units(), Currency::EUR));
                assert_eq!(rows(again.as_bytes())[0].price, Some(price));
            }
        },
    );
}
