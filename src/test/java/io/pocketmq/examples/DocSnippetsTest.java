package io.pocketmq.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Keeps the manual's Java honest: the lines of each {@code java} block must appear in order in one compiled file. Lines of
 * the file may be left out, and indentation, blank lines and {@code //} comments do not count.
 */
class DocSnippetsTest {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^[ \\t]*```java[ \\t]*\\R(.*?)^[ \\t]*```");
    private static final Pattern STRING_OR_COMMENT = Pattern.compile("(\"(?:\\\\.|[^\"\\\\])*+\")|//.*");

    @Test
    void everyJavaBlockInTheManualComesFromCompiledCode() throws IOException {
        List<List<String>> sources = new ArrayList<>();
        for (Path source : files(".java", "examples", "src", "spring")) {
            sources.add(codeLines(Files.readString(source)));
        }
        List<String> strays = new ArrayList<>();
        int blocks = 0;
        for (Path page : files(".md", "README.md", "CONTRIBUTING.md", "docs")) {
            for (Matcher block = BLOCK.matcher(Files.readString(page)); block.find(); blocks++) {
                firstStrayLine(block.group(1), sources).ifPresent(line -> strays.add(page + ": " + line));
            }
        }

        assertThat(blocks).isPositive();
        assertThat(strays)
                .as("the first line of each block that no source file continues with")
                .isEmpty();
    }

    @Test
    void aBlockMayLeaveLinesOutButNotChangeReorderOrMixThem() {
        List<List<String>> sources = List.of(codeLines("a();\n  b(\"x://y\"); // why\nc();"), codeLines("d();"));

        assertThat(firstStrayLine("  a(); // first\r\n\r\n// ...\r\nc();", sources))
                .isEmpty();
        assertThat(firstStrayLine("a();\nb(\"x://z\");", sources)).hasValue("b(\"x://z\");");
        assertThat(firstStrayLine("c();\na();", sources)).hasValue("a();");
        assertThat(firstStrayLine("a();\nd();", sources)).hasValue("d();");
    }

    /** Returns the line at which the source that follows the block furthest stops following it. */
    private static Optional<String> firstStrayLine(String block, List<List<String>> sources) {
        List<String> lines = codeLines(block);
        int furthest = 0;
        for (List<String> source : sources) {
            int matched = 0;
            for (String line : source) {
                if (matched < lines.size() && line.equals(lines.get(matched))) {
                    matched++;
                }
            }
            furthest = Math.max(furthest, matched);
        }
        return lines.stream().skip(furthest).findFirst();
    }

    private static List<String> codeLines(String text) {
        return text.lines()
                .map(line ->
                        line.contains("//") ? STRING_OR_COMMENT.matcher(line).replaceAll("$1") : line)
                .map(String::strip)
                .filter(line -> !line.isEmpty())
                .toList();
    }

    private static List<Path> files(String suffix, String... roots) throws IOException {
        List<Path> found = new ArrayList<>();
        for (String root : roots) {
            if (Files.exists(Path.of(root))) {
                try (Stream<Path> tree = Files.walk(Path.of(root))) {
                    tree.filter(file -> file.toString().endsWith(suffix))
                            .sorted()
                            .forEach(found::add);
                }
            }
        }
        return found;
    }
}
