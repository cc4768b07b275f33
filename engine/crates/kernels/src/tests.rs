//! Each kernel against the same sums, done one at a time.

use fastrand::Rng;

use super::attention::Attention;
use super::distance::{TwoBitQuery, dot_with};
use super::isa::Baseline;
use super::linear::{Activation, Layer, RANGE, Unpacked};
use super::pointwise::{gelu, norm};
use super::quantize::RUN;
use super::{Bytes, Isa, Kernel, quantize, scan};

const CASES: u64 = 64;

fn random(rng: &mut Rng, count: usize, size: f32) -> Vec<f32> {
    (0..count).map(|_| size * (2.0 * rng.f32() - 1.0)).collect()
}

fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn largest_error(found: &[f32], expected: impl IntoIterator<Item = f64>) -> f64 {
    let errors =
        found.iter().zip(expected).map(|(&found, expected)| (f64::from(found) - expected).abs());
    errors.max_by(f64::total_cmp).unwrap()
}

fn plain_linear(layer: &Unpacked<'_>, activation: Activation, input: &[f32]) -> Vec<f32> {
    let mut output = Vec::new();
    for token in input.chunks(layer.shrink.len()) {
        let exact: Vec<_> = token.iter().zip(layer.shrink).map(|(x, shrink)| x * shrink).collect();
        let mut steps = exact.clone();
        let (runs, limit) = (steps.as_chunks_mut().0, quantize::limit(layer.rows));
        let scales: Vec<_> = runs.iter().map(|run| quantize::scale(run, limit)).collect();
        runs.iter_mut().zip(&scales).for_each(|(run, &scale)| quantize::round(run, scale));
        for (at, (step, x)) in steps.iter().zip(exact).enumerate() {
            assert!((step * scales[at / RUN] - x).abs() <= 0.501 * scales[at / RUN]);
        }
        let value = |(at, row): (usize, &[i8])| {
            let runs = steps.chunks(RUN).zip(row.chunks(RUN)).zip(&scales);
            let total = runs.fold(0.0, |total, ((steps, row), &scale)| {
                let sum: i32 = steps.iter().zip(row).map(|(&x, &w)| x as i32 * i32::from(w)).sum();
                (sum as f32).mul_add(scale, total)
            });
            total.mul_add(layer.scales[at], layer.bias[at])
        };
        let values: Vec<_> = layer.rows.chunks(steps.len()).enumerate().map(value).collect();
        let kept = activation.leaves(values.len());
        output.extend((0..kept).map(|at| match activation {
            Activation::None => values[at],
            Activation::Gelu => gelu(values[at]),
            Activation::GatedGelu => gelu(values[at]) * values[kept + at],
        }));
    }
    output
}

fn check_linear(isa: Isa, rng: &mut Rng) {
    let (inputs, outputs) = (one_of(rng, &[64, 192, 384]), one_of(rng, &[64, 192]));
    let (tokens, activation) = (
        rng.usize(1..20),
        one_of(rng, &[Activation::None, Activation::Gelu, Activation::GatedGelu]),
    );
    let mut rows: Vec<_> = (0..inputs * outputs).map(|_| rng.i8(-RANGE..=RANGE)).collect();
    let size = one_of(rng, &[0.0, 1.0, 900.0]);
    let (mut input, mut shrink) = (random(rng, tokens * inputs, size), random(rng, inputs, 2.0));
    if rng.bool() {
        // The greatest sums that there can be: the longest weights, and an input along them.
        rows[..inputs].iter_mut().for_each(|weight| *weight = weight.signum() * RANGE);
        let sign = one_of(rng, &[-1.0, 1.0]);
        input.iter_mut().zip(&rows[..inputs]).for_each(|(x, &w)| *x = sign * f32::from(w));
        shrink.fill(1.0);
    }
    let (scales, bias) = (&random(rng, outputs, 0.01), &random(rng, outputs, 1.0));
    let unpacked = Unpacked { rows: &rows, scales, bias, shrink: &shrink };
    let (weights, factors) = unpacked.pack(isa, activation);

    let layer = Layer::new(&weights, &factors, outputs, activation).unwrap();
    let mut output = vec![0.0; tokens * activation.leaves(outputs)];
    assert!(layer.apply(isa, &input[1..], &mut output, 1).is_none());
    layer.apply(isa, &input, &mut output, rng.usize(1..5)).unwrap();
    assert_eq!(output, plain_linear(&unpacked, activation, &input));
}

fn plain_attention(
    Attention { width, heads, reach, angles }: Attention<'_>,
    input: &[f32],
) -> Vec<f64> {
    let (size, tokens) = (width / heads, input.len() / (3 * width));
    let raw = |token: usize, at: usize| f64::from(input[token * 3 * width + at]);
    let turned = |token: usize, at: usize| {
        let Some(angles) = angles else { return raw(token, at) };
        let half = size / 2;
        let [cos, sin] = [0, half].map(|from| f64::from(angles[token * size + from + at % half]));
        let other = if at % size < half { -raw(token, at + half) } else { raw(token, at - half) };
        raw(token, at) * cos + other * sin
    };
    let mut output = Vec::new();
    for query in 0..tokens {
        for head in (0..width).step_by(size).map(|start| start..start + size) {
            let share = |key: usize| {
                let product = head.clone().map(|at| turned(query, at) * turned(key, width + at));
                let is_near = key.abs_diff(query) <= reach;
                if is_near { (product.sum::<f64>() / (size as f64).sqrt()).exp() } else { 0.0 }
            };
            let shares: Vec<_> = (0..tokens).map(share).collect();
            output.extend(head.map(|at| {
                let mixed = (0..tokens).map(|key| shares[key] * raw(key, 2 * width + at));
                mixed.sum::<f64>() / shares.iter().sum::<f64>()
            }));
        }
    }
    output
}

fn check_attention(isa: Isa, rng: &mut Rng) {
    let (tokens, heads, size) = (rng.usize(1..50), rng.usize(1..4), one_of(rng, &[16, 32, 64]));
    let (width, spread) = (heads * size, one_of(rng, &[0.1, 2.0, 9.0]));
    let (input, angles) =
        (random(rng, tokens * 3 * width, spread), random(rng, tokens * size, 1.0));
    let (reach, angles) = (one_of(rng, &[0, 7, usize::MAX]), rng.bool().then_some(&angles[..]));
    let (shape, mut output) =
        (Attention { width, heads, reach, angles }, vec![0.0; tokens * width]);
    assert!(shape.apply(isa, &input[1..], &mut output).is_none());
    shape.apply(isa, &input, &mut output).unwrap();
    let error = largest_error(&output, plain_attention(shape, &input));
    assert!(error < 1e-4 * f64::from(spread), "{error}");
}

fn check_norm(isa: Isa, rng: &mut Rng) {
    let (tokens, width) = (rng.usize(1..5), 16 * rng.usize(1..30));
    let input = random(rng, tokens * width, 5.0);
    let factors = [random(rng, 2 * width, 2.0), vec![0.5]].concat();
    let mut expected = Vec::new();
    for row in input.chunks(width) {
        let row = || row.iter().map(|&x| f64::from(x));
        let mean = row().sum::<f64>() / width as f64;
        let variance = row().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64;
        expected.extend(row().enumerate().map(|(at, x)| {
            let normed = (x - mean) / (variance + 0.5).sqrt();
            normed * f64::from(factors[at]) + f64::from(factors[width + at])
        }));
    }
    let mut output = vec![0.0; tokens * width];
    norm(isa, &input, &factors, &mut output).unwrap();
    assert!(largest_error(&output, expected) < 1e-5);
}

struct Distances<'a>(&'a mut Rng);

impl Kernel for Distances<'_> {
    type Output = ();

    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) {
        let Self(rng) = self;
        let dimension = rng.usize(..3000);
        // Half of the time, the greatest sums that there can be.
        let (least, least_code) = one_of(rng, &[(-127, 0), (127, 3)]);
        let [a, b] = [(); 2].map(|()| Vec::from_iter((0..dimension).map(|_| rng.i8(least..=127))));
        let plain =
            |a: &[i8], b: &[i8]| a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
        assert_eq!(dot_with(isa, &a, &b), plain(&a, &b));

        let codes =
            Vec::from_iter((0..dimension.next_multiple_of(256)).map(|_| rng.i8(least_code..4)));
        let packed =
            codes.chunks(4).map(|four| four.iter().rfold(0, |byte, &code| byte << 2 | code));
        let range = TwoBitQuery::range(dimension);
        let a = Vec::from_iter(a.iter().map(|&value| value.clamp(-range, range)));
        assert_eq!(
            TwoBitQuery::new(isa, &a).view(isa, a.len()).dot(&Vec::from_iter(packed)),
            plain(&a, &codes)
        );
    }
}

struct TableSums<'a>(&'a mut Rng);

impl Kernel for TableSums<'_> {
    type Output = ();

    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) {
        let Self(rng) = self;
        // The longest has sums that only just fit.
        let (some, least) = (rng.usize(..260), one_of(rng, &[0, scan::MAX_ENTRY]));
        let count = one_of(rng, &[some, 260]);
        let mut strips: Vec<scan::Strip> = vec![[[0; scan::BLOCK]; 2]; count];
        let mut tables = vec![scan::Tables::default(); count];
        rng.fill(bytemuck::cast_slice_mut(&mut strips));
        bytemuck::cast_slice_mut(&mut tables).fill_with(|| rng.u8(least..=scan::MAX_ENTRY));
        let plain = std::array::from_fn(|row| {
            let bytes = strips.as_flattened().iter().map(|it| usize::from(it[scan::lane(row)]));
            let worth =
                |(byte, [low, high]): (usize, &[[u8; 16]; 2])| low[byte & 15] + high[byte >> 4];
            bytes.zip(tables.as_flattened()).map(worth).map(u16::from).sum()
        });
        assert_eq!(scan::sum_tables(isa, &strips, &tables), plain);
    }
}

#[test]
fn the_baselines_distances_and_scans_equal_plain_arithmetic() {
    for seed in 0..CASES {
        Distances(&mut Rng::with_seed(seed)).run::<_, 1>(Baseline);
        TableSums(&mut Rng::with_seed(seed)).run::<_, 1>(Baseline);
    }
}

fn check_all(isa: Isa) {
    let check_distances = |isa: Isa, rng: &mut Rng| isa.run(Distances(rng));
    let check_scan = |isa: Isa, rng: &mut Rng| isa.run(TableSums(rng));
    for check in [check_distances, check_scan, check_linear, check_attention, check_norm] {
        (0..CASES).for_each(|seed| check(isa, &mut Rng::with_seed(seed)));
    }
}

#[test]
fn the_avx2_or_neon_kernels_equal_plain_arithmetic() {
    check_all(Isa::all().last().expect("the processor has AVX2, or NEON's dot product"));
}

#[test]
#[cfg_attr(not(avx512), ignore = "this processor has no AVX-512 VNNI")]
fn the_avx512_kernels_equal_plain_arithmetic() {
    check_all(Isa::all().find(|isa| isa.panel() == 64).expect("the processor has AVX-512 VNNI"));
}

#[test]
fn an_ordinary_input_keeps_most_of_its_steps() {
    let mut rng = Rng::with_seed(1);
    let mut bell = || (0..12).map(|_| rng.f32()).sum::<f32>() - 6.0;
    let weights: Vec<_> =
        (0..384 * 384).map(|_| (18.0 * bell()).clamp(-63.0, 63.0) as i8).collect();
    let mut values = std::array::from_fn(|_| bell());
    let scale = quantize::scale(&values, quantize::limit(&weights));
    quantize::round(&mut values, scale);
    assert!(values.iter().any(|value| value.abs() > 70.0));
}

#[test]
fn gelu_equals_the_integral_that_defines_it() {
    const STEP: f64 = 1.0 / 1024.0;
    let points = || (-12 * 1024..12 * 1024).map(|step| f64::from(step) * STEP);
    let bell = |x: f64| (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt();
    let expected = points().scan(0.0, |area, x| {
        *area += STEP * bell(x - STEP / 2.0);
        Some(x * *area)
    });
    let values: Vec<_> = points().map(|x| gelu(x as f32)).collect();
    assert!(largest_error(&values, expected) < 2e-6);
}
