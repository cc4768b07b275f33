use super::assert_defines;

#[test]
fn only_scripts_define_anything() {
    let text = r#"<template>
  <p title="<script>">
function inMarkup() {}
  é</p>
</template>
<!--
<script>
function inComment() {}
</script>
-->
<script src="./other.js" />
<script type="application/ld+json">
function inData() {}
</script>
<script>
function inScript() {
}
</script>
"#;
    for path in ["A.vue", "A.svelte", "A.astro"] {
        assert_defines(path, text, "16-17 Function inScript");
    }
    assert_defines("A.vue", "<template>\nfunction inMarkup() {}\n</template>\n", "");
}

#[test]
fn astro_has_front_matter() {
    let text = "---\nfunction load() {\n}\n---\n<p>function not() {}</p>\n";
    assert_defines("A.astro", text, "2-3 Function load");
}

#[cfg(feature = "javascript")]
#[test]
fn vue_options_and_jsx() {
    let text = r#"<script type="text/jsx">
export default {
  render() {
    return (<label class="a" for={id}>
      { slots }
    </label>);
  },
  methods: {
    async empty() {
    },
  },
  data() {},
}
</script>
"#;
    assert_defines("A.vue", text, "3-7 Function render, 9-10 Function empty, 12-12 Function data");
}

#[cfg(feature = "typescript")]
#[test]
fn two_scripts_in_typescript() {
    let text = r#"<script lang="ts">export const first = list</script>
<script setup lang="ts" generic="T extends Row<U>">
[1].map(String)
interface Props { rows: T[] }
const pick = <V,>(row: V) => row
</script>
"#;
    assert_defines("A.vue", text, "1-1 Block first, 4-4 Type Props, 5-5 Function pick");
}

#[cfg(feature = "javascript")]
#[test]
fn svelte_properties_and_reactive_values() {
    let text =
        "<script>\n  export let width;\n  $: area = width * 2;\n  $: log(area);\n</script>\n";
    assert_defines("A.svelte", text, "+width, 3-3 Block area");
}
