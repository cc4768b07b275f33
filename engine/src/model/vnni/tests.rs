//! The kernel against the same sums, done one at a time.

use proptest::prelude::*;

use super::kernel::{Layer, available, factors, pack};
use crate::model::tests::seeded;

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

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_kernel_equals_plain_arithmetic(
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

        let layer = Layer::new(&weights, &factors, outputs);
        prop_assert_eq!(layer.is_some(), available());
        if let Some(layer) = layer {
            let mut output = vec![0.0; tokens * outputs];
            prop_assert!(layer.apply(&input[1..], &mut output).is_none());
            layer.apply(&input, &mut output).unwrap();
            prop_assert_eq!(output, plain(&input, &shrink, &rows, &scales, &bias));
        }
    }
}
