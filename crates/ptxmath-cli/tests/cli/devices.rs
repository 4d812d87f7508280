use crate::{json, output, ptxmath};

fn error_with_hidden_gpus() -> String {
    output(ptxmath("devices").env("CUDA_VISIBLE_DEVICES", ""), 2)
}

#[test]
fn having_no_gpu_is_an_error_that_says_why() {
    let error = error_with_hidden_gpus();
    assert!(
        error.contains("no NVIDIA driver") || error.contains("CUDA_VISIBLE_DEVICES"),
        "{error}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn needs_gpu_a_device_has_the_limits_of_its_architecture() {
    assert!(error_with_hidden_gpus().contains("CUDA_VISIBLE_DEVICES=\"\""));
    let gpu = &json("devices", 0)[0];
    let capability = gpu["compute_capability"].as_str().unwrap();
    assert_eq!(json(&format!("arch {capability} --runs-on native"), 0)[0]["limits"], gpu["limits"]);
}
