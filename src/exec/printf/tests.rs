use super::*;

enum Value {
    Int(i32),
    Long(i64),
    Real(f64),
    Text(&'static str),
}
use Value::*;

/// Lays a call out in memory as nvcc does, and captures it.
fn call(format: &str, values: &[Value]) -> Result<Record, u64> {
    let mut memory = [b"\0", format.as_bytes(), b"\0"].concat();
    let mut list = Vec::new();
    for value in values {
        let bytes = match *value {
            Int(value) => value.to_le_bytes().to_vec(),
            Long(value) => value.to_le_bytes().to_vec(),
            Real(value) => value.to_le_bytes().to_vec(),
            Text(text) => {
                let address = memory.len() as u64;
                memory.extend(text.bytes().chain([0]));
                address.to_le_bytes().to_vec()
            }
        };
        list.resize(list.len().next_multiple_of(bytes.len()), 0xee);
        list.extend(bytes);
    }
    let start = memory.len() as u64;
    memory.extend(list);
    let read = &mut |address: u64| memory.get(address as usize).copied().ok_or(address);
    Record::capture(1, start, read).map(Option::unwrap)
}

fn printed(format: &str, values: &[Value]) -> String {
    let mut output = Vec::new();
    call(format, values).unwrap().format_into(&mut output);
    String::from_utf8(output).unwrap()
}

#[test]
fn arguments_are_aligned_to_their_size() {
    let values = [Int(1), Real(2.5), Long(1 << 40)];
    assert_eq!(printed("%d %f %lld", &values), "1 2.500000 1099511627776");
    let record = call("%d %f %lld", &values).unwrap();
    assert_eq!((record.argument_count(), record.bytes()), (3, 16 + 3 * 8));
}

/// The expected text in the next three tests is what glibc prints.
#[test]
fn integers_print_as_in_c() {
    for (format, value, want) in [
        ("%5d|", -42, "  -42|"),
        ("%-+5i|", 42, "+42  |"),
        ("% 05d", 42, " 0042"),
        ("%08.3d", -7, "    -007"),
        ("%.0d", 0, ""),
        ("%#.0o", 0, "0"),
        ("%#o", 8, "010"),
        ("%#06X", 255, "0X00FF"),
        ("%#x", 0, "0"),
        ("%u", -1, "4294967295"),
        ("%hd", 65535, "-1"),
        ("%hhu", 257, "1"),
        ("%3c", 65, "  A"),
    ] {
        assert_eq!(printed(format, &[Int(value)]), want, "{format}");
    }
    assert_eq!(
        printed("%p %p %lx", &[Long(4096), Long(0), Long(-1)]),
        "0x1000 (nil) ffffffffffffffff"
    );
}

#[test]
fn floats_print_as_in_c() {
    for (format, value, want) in [
        ("%.0f", 2.5, "2"),
        ("%.2f", 0.125, "0.12"),
        ("%#.0f", 3.0, "3."),
        ("%+08.2f", -0.0, "-0000.00"),
        ("%e", 1024.0, "1.024000e+03"),
        ("%.0E", 2.5e-100, "3E-100"),
        ("%g", 100000.0, "100000"),
        ("%g", 999999.5, "1e+06"),
        ("%g", 0.0001, "0.0001"),
        ("%G", 0.00001234, "1.234E-05"),
        ("%#g", 1.0, "1.00000"),
        ("%g", 0.0, "0"),
        ("%a", 0.1, "0x1.999999999999ap-4"),
        ("%.1A", 1.999, "0X2.0P+0"),
        ("%a", 5e-324, "0x0.0000000000001p-1022"),
        ("%08a", 0.0, "0x000p+0"),
        ("%06f", f64::NEG_INFINITY, "  -inf"),
        ("%G", f64::NAN, "NAN"),
    ] {
        assert_eq!(printed(format, &[Real(value)]), want, "{format}");
    }
}

#[test]
fn strings_and_starred_counts_print_as_in_c() {
    let values = [Int(-4), Text("ab"), Int(2), Text("abc"), Long(0), Int(-1), Real(0.5)];
    assert_eq!(printed("%*s|%.*s|%s|%.*f|100%%", &values), "ab  |ab|(null)|0.500000|100%");
}

#[test]
fn what_is_not_a_conversion_prints_as_written() {
    assert_eq!(printed("%n %5y %d %", &[Int(1)]), "%n %5y 1 %");
    let values: Vec<_> = (0..32).map(|_| Int(7)).collect();
    assert_eq!(printed(&"%d".repeat(33), &values), "7".repeat(32) + "%d");
}

#[test]
fn a_null_format_leaves_no_record_and_a_stray_pointer_is_the_readers_error() {
    assert!(Record::capture(0, 0, &mut |_| Err(())).unwrap().is_none());
    assert_eq!(call("%s", &[Long(5000)]).unwrap_err(), 5000);
}

#[test]
fn huge_widths_and_endless_strings_are_cut_short() {
    assert_eq!(printed("%99999999999999999999999d", &[Int(1)]).len(), 4096);
    assert_eq!(printed("%*.*f", &[Int(i32::MIN), Int(i32::MAX), Real(1.0)]).len(), 4098);
    let endless = Record::capture(1, 0, &mut |_| Ok::<_, ()>(b'x')).unwrap();
    assert_eq!(endless.unwrap().format.len(), LONGEST_STRING);
}
