//! Tells the tests whether this processor can run the AVX-512 kernels, so that they are reported as
//! ignored where it cannot. The kernels themselves are chosen at run time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(avx512)");
    #[cfg(target_arch = "x86_64")]
    if std::env::var("HOST") == std::env::var("TARGET")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vnni")
    {
        println!("cargo::rustc-cfg=avx512");
    }
}
