//! `printf`, against what CUDA printed.

use std::fmt::Write;
use std::process::Command;
use std::sync::Mutex;
use std::{env, iter};

use ptxmath_device::Device;
use ptxmath_exec::{Control, Launch, limits};

use crate::case::Case;
use crate::{kernel_text, recording};

/// A format, and its arguments with their PTX types. `text` points to a string.
const CALLS: &[(&str, &str)] = &[
    ("plain 100%%", ""),
    ("%d %i %u %x %X %o", "s32 -5, s32 7, s32 -1, u32 48879, u32 48879, u32 8"),
    (
        "%5d|%-5d|%05d|%+d|% d|%.3d|%#x|%#o",
        "s32 1, s32 2, s32 -3, s32 4, s32 5, s32 6, u32 255, u32 8",
    ),
    ("%hd %hu %ld %llu %llx", "s32 98304, s32 -1, s64 -5000000000, s64 -1, u64 0xabcdef012345"),
    ("%d %lld %d %f", "s32 1, s64 2, s32 3, f64 4.5"),
    (
        "%f %.0f %.10f %12.3f|%-12.3f|%+f",
        "f64 0.1, f64 2.5, f64 1e-7, f64 -3.14159, f64 2.0, f64 1e20",
    ),
    (
        "%e %E %.2e %g %G %g %#g",
        "f64 12345.678, f64 1e-300, f64 9.999, f64 100000.0, f64 1e-5, f64 1e6, f64 1.5",
    ),
    ("%a %A %.2a %a", "f64 1.0, f64 -0.1, f64 1.999, f64 0.0"),
    (
        "%f %f %e %g %5f %f",
        "f64 0d7ff0000000000000, f64 0dfff0000000000000, f64 0d7ff8000000000000, f64 0d8000000000000000, f64 0d7ff0000000000000, f64 0dfff8000000000000",
    ),
    ("%lf %.20g", "f64 1.25, f64 0d0000000000000001"),
    ("%c%c %3c|%s|%8s|%-8s|%.2s", "s32 104, s32 105, s32 33, text, text, text, text"),
    ("%s", "u64 0"),
    ("%p %p %20p", "u64 0, u64 0x1234, u64 0x7fabcdef0000"),
    ("%*d|%-*d|%.*f", "s32 4, s32 1, s32 4, s32 2, s32 2, f64 3.14159"),
    ("%y %d", "s32 1, s32 2"),
    ("%F %d", "f64 1.5, s32 2"),
    ("caf\u{e9} %d", "s32 1"),
];

fn calls() -> impl Iterator<Item = (String, String)> {
    let many =
        ("%d ".repeat(32), (0..32).map(|n| format!("s32 {n}")).collect::<Vec<_>>().join(", "));
    CALLS.iter().map(|&(format, arguments)| (format.into(), arguments.into())).chain([many])
}

/// Each thread prints the format on a line, and then what that call returned.
fn case(format: &str, arguments: &str, launch: Launch) -> Case {
    let string = |name: &str, text: &str| {
        let bytes: Vec<_> = text.bytes().chain([0]).map(|byte| byte.to_string()).collect();
        format!(".global .b8 {name}[] = {{{}}};", bytes.join(", "))
    };
    let items = [
        ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);"
            .into(),
        string("format", &format!("[{format}]")),
        string("returned", " = %d\n"),
        string("words", "words"),
    ];
    let mut body =
        ".local .align 8 .b8 list[256]; cvta.local.u64 d0, list; cvta.global.u64 d1, words;"
            .to_owned();
    let mut end = 0usize;
    for argument in arguments.split(", ").filter(|argument| !argument.is_empty()) {
        let (ty, value) = argument.split_once(' ').unwrap_or(("u64", "d1"));
        let size = ty[1..].parse::<usize>().unwrap() / 8;
        write!(body, "st.{ty} [d0+{}], {value};", end.next_multiple_of(size)).unwrap();
        end = end.next_multiple_of(size) + size;
    }
    body += "cvta.global.u64 d1, format; call (r0), vprintf, (d1, d0); st.u32 [d0], r0;
        cvta.global.u64 d1, returned; call (r0), vprintf, (d1, d0);";
    Case::simple(format, kernel_text(&items.concat(), &body), launch, vec![0; 64])
}

fn printed(case: &Case, threads: usize) -> String {
    let output = Mutex::new(String::new());
    let sink = |text: &str| *output.lock().unwrap() += text;
    case.on_cpu(Control::new().threads(threads).print_to(&sink)).unwrap();
    output.into_inner().unwrap()
}

fn one_thread_cases() -> impl Iterator<Item = Case> {
    calls().map(|(format, arguments)| case(&format, &arguments, Launch::linear(1, 1)))
}

#[test]
fn each_format_gives_the_recorded_text() {
    let differences: Vec<_> = one_thread_cases()
        .map(|case| {
            (
                printed(&case, 1),
                recording::entry(include_str!("../recordings/printf.tsv"), &case.name),
            )
        })
        .filter(|(ours, cudas)| ours.trim_end() != *cudas)
        .collect();
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn blocks_print_in_order() {
    let line = |block: u32| {
        let texts: String =
            (2 * block..2 * block + 2).map(|thread| format!("[{thread}]")).collect();
        texts + " = 1\n = 1\n"
    };
    let text = printed(&case("%d", "u32 t", Launch::linear(200, 2)), 3);
    assert_eq!(text, (0..200).map(line).collect::<String>());
}

#[test]
fn output_past_the_limit_is_dropped_with_a_notice() {
    let blocks = limits::MAX_PRINT_BYTES / 60_000 / 32 + 1;
    let text = printed(&case("%60000d", "u32 t", Launch::linear(blocks as u32, 32)), 1);
    assert!(
        text.len() as u64 <= limits::MAX_PRINT_BYTES + 100
            && text.ends_with("the rest is dropped]\n")
    );
}

/// The driver writes to the process's standard output, so the test runs itself to read that.
#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_each_format_gives_cudas_text() {
    const CHILD: &str = "PTXMATH_PRINT_ON_GPU";
    let device = Device::open(0).unwrap();
    if env::var_os(CHILD).is_some() {
        println!();
        return one_thread_cases()
            .for_each(|case| drop(case.on_gpu(&device, &device.load_ptx(&case.ptx).unwrap())));
    }
    let arguments = ["needs_gpu_each_format_gives_cudas_text", "--ignored", "--nocapture"];
    let output =
        Command::new(env::current_exe().unwrap()).args(arguments).env(CHILD, "1").output().unwrap();
    let output = String::from_utf8_lossy(&output.stdout);
    let lines = output.lines().filter(|line| line.starts_with('[')).chain(iter::repeat(""));
    let (cases, lines): (Vec<_>, Vec<_>) = one_thread_cases().zip(lines).unzip();
    let entries: Vec<_> = cases
        .iter()
        .zip(&lines)
        .map(|(case, line)| (case.name.clone(), line.to_string()))
        .collect();
    recording::save("printf.tsv", &device, &entries);
    assert_eq!(
        cases.iter().map(|case| printed(case, 1).trim_end().to_owned()).collect::<Vec<_>>(),
        lines
    );
}
