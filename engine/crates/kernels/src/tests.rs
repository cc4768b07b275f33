//! Each kernel against the same sums, done one at a time.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::attention::attend;
use super::linear::{Layer, factors, pack};
use super::pointwise::{add_and_norm, gelu};

fn plain(input: &[f32], shrink: &[f32], rows: &[i8], scales: &[f32], bias: &[f32]) -> Vec<f32> {
    let input: Vec<_> = input.iter().zip(shrink.iter().cycle()).map(|(x, s)| x * s).collect();
    let least = input.iter().copied().fold(0.0, f32::min);
    let most = input.iter().copied().fold(0.0, f32::max);
    let scale = if most > least { (most - least) / 255.0 } else { 1.0 };
    let zero = (-least / scale).round_ties_even();
    let steps = |x: f32| ((x * scale.recip()).round_ties_even() + zero).clamp(0.0, 255.0) - zero;
    let mut output = Vec::new();
    for token in input.chunks(shrink.len()) {
        for (index, row) in rows.chunks(shrink.len()).enumerate() {
            let sum: i32 =
                token.iter().zip(row).map(|(&x, &w)| steps(x) as i32 * i32::from(w)).sum();
            output.push((sum as f32).mul_add(scales[index] * scale, bias[index]));
        }
    }
    output
}

fn plain_attention(input: &[f32], width: usize, size: usize) -> Vec<f64> {
    let rows: Vec<_> = input.chunks(3 * width).collect();
    let mut output = Vec::new();
    for query in &rows {
        for head in (0..width).step_by(size).map(|start| start..start + size) {
            let share = |key: &&[f32]| {
                let product = head.clone().map(|at| f64::from(query[at] * key[width + at]));
                (product.sum::<f64>() / (size as f64).sqrt()).exp()
            };
            let shares: Vec<_> = rows.iter().map(share).collect();
            output.extend(head.map(|at| {
                let mixed = rows
                    .iter()
                    .zip(&shares)
                    .map(|(row, share)| share * f64::from(row[2 * width + at]));
                mixed.sum::<f64>() / shares.iter().sum::<f64>()
            }));
        }
    }
    output
}

fn random(rng: &mut fastrand::Rng, count: usize, size: f32) -> Vec<f32> {
    (0..count).map(|_| size * (2.0 * rng.f32() - 1.0)).collect()
}

fn largest_error(found: &[f32], expected: impl IntoIterator<Item = f64>) -> f64 {
    let errors =
        found.iter().zip(expected).map(|(&found, expected)| (f64::from(found) - expected).abs());
    errors.max_by(f64::total_cmp).unwrap()
}

#[test]
#[cfg_attr(not(avx512), ignore = "this processor has no AVX-512 VNNI")]
fn gelu_equals_the_integral_that_defines_it() {
    const STEP: f64 = 1.0 / 1024.0;
    let points = || (-12 * 1024..12 * 1024).map(|step| f64::from(step) * STEP);
    let bell = |x: f64| (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt();
    let expected = points().scan(0.0, |area, x| {
        *area += STEP * bell(x - STEP / 2.0);
        Some(x * *area)
    });
    let mut values: Vec<_> = points().map(|x| x as f32).collect();
    assert!(gelu(&mut values).is_some());
    assert!(largest_error(&values, expected) < 2e-6);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(64) })]

    #[test]
    #[cfg_attr(not(avx512), ignore = "this processor has no AVX-512 VNNI")]
    fn a_linear_layer_equals_plain_arithmetic(
        tokens in 1..20_usize,
        inputs in prop::sample::select(vec![16, 48, 384]),
        outputs in prop::sample::select(vec![64, 192]),
        (low, high) in prop::sample::select(vec![(-9.0, 4.0), (1.0, 2.0), (-2.0, -1.0), (0.0, 0.0)]),
        seed: u64,
    ) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rows: Vec<_> = (0..inputs * outputs).map(|_| rng.i8(..)).collect();
        let mut random = |count, low: f32, high: f32| -> Vec<f32> {
            (0..count).map(|_| low + (high - low) * rng.f32()).collect()
        };
        let (input, shrink) = (random(tokens * inputs, low, high), random(inputs, 0.5, 2.0));
        let (scales, bias) = (random(outputs, 0.001, 0.01), random(outputs, -1.0, 1.0));
        let (weights, factors) = (pack(&rows, inputs), factors(&rows, &scales, &bias, &shrink));

        let layer = Layer::new(&weights, &factors, outputs).unwrap();
        let mut output = vec![0.0; tokens * outputs];
        prop_assert!(layer.apply(&input[1..], &mut output).is_none());
        layer.apply(&input, &mut output).unwrap();
        prop_assert_eq!(output, plain(&input, &shrink, &rows, &scales, &bias));
    }

    #[test]
    #[cfg_attr(not(avx512), ignore = "this processor has no AVX-512 VNNI")]
    fn attention_equals_plain_arithmetic(
        tokens in 1..50_usize,
        heads in 1..4_usize,
        size in prop::sample::select(vec![16, 32, 64]),
        spread in prop::sample::select(vec![0.1, 2.0, 9.0]),
        seed: u64,
    ) {
        let width = heads * size;
        let input = random(&mut fastrand::Rng::with_seed(seed), tokens * 3 * width, spread);
        let mut output = vec![0.0; tokens * width];
        prop_assert!(attend(&input[1..], width, heads, &mut output).is_none());
        prop_assert!(attend(&input, width, heads, &mut output).is_some());
        let error = largest_error(&output, plain_attention(&input, width, size));
        prop_assert!(error < 1e-4 * f64::from(spread), "{}", error);
    }

    #[test]
    #[cfg_attr(not(avx512), ignore = "this processor has no AVX-512 VNNI")]
    fn the_layer_norm_equals_plain_arithmetic(tokens in 1..5_usize, registers in 1..30_usize, seed: u64) {
        let (width, mut rng) = (16 * registers, fastrand::Rng::with_seed(seed));
        let [left, right] = [(); 2].map(|()| random(&mut rng, tokens * width, 5.0));
        let factors = [random(&mut rng, 2 * width, 2.0), vec![0.5]].concat();
        let sums: Vec<_> = left.iter().zip(&right).map(|(a, b)| f64::from(a + b)).collect();
        let mut expected = Vec::new();
        for row in sums.chunks(width) {
            let mean = row.iter().sum::<f64>() / width as f64;
            let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64;
            expected.extend((0..width).map(|at| {
                let normed = (row[at] - mean) / (variance + 0.5).sqrt();
                normed * f64::from(factors[at]) + f64::from(factors[width + at])
            }));
        }
        let mut output = vec![0.0; tokens * width];
        prop_assert!(add_and_norm(&left, &right, &factors, &mut output).is_some());
        prop_assert!(largest_error(&output, expected) < 1e-5);
    }
}
