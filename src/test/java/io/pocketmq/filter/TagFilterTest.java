package io.pocketmq.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.message.Message;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullAndEmptySource;
import org.junit.jupiter.params.provider.ValueSource;

class TagFilterTest {
    @ParameterizedTest
    @NullAndEmptySource
    @ValueSource(strings = {"*", " ", " * ", "A||*"})
    void nothingOrAStarPassesEveryMessage(String expression) {
        TagFilter filter = TagFilter.of(expression);

        assertThat(filter).isEqualTo(TagFilter.all());
        assertThat(filter.expression()).isEqualTo("*");
        assertThat(filter.matches(tagged(null))).isTrue();
        assertThat(filter.matches(tagged("B"))).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"A||", "||A", "A||A", " A\r\n"})
    void emptyAndRepeatedTermsAreDropped(String expression) {
        assertThat(TagFilter.of(expression).tags()).containsExactly("A");
    }

    @ParameterizedTest
    @ValueSource(strings = {"||", "||||", " || ", "A|B", "A|||B", "A\nB"})
    void textThatCouldNeverMatchIsRefused(String expression) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TagFilter.of(expression))
                .withMessageStartingWith("The tag");
    }

    @Test
    void matchingIsExactEvenWhereHashesCollide() {
        TagFilter filter = TagFilter.of("Aa || A B");

        assertThat(filter.matches(tagged("Aa"))).isTrue();
        assertThat(filter.matches(tagged("A B"))).isTrue();
        assertThat(new String[] {"BB", "aa", "A", "", null}).noneMatch(tag -> filter.matches(tagged(tag)));
    }

    @Test
    void theLimitsOfATagAndOfTheTextAreExact() {
        String longest = "é".repeat(127) + "x";
        String full = "A" + " ".repeat((64 << 10) - 1);

        assertThat(TagFilter.of(longest).matches(tagged(longest))).isTrue();
        assertThat(TagFilter.of(full).tags()).containsExactly("A");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TagFilter.of(longest + "x"))
                .withMessageContainingAll("256", "255");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TagFilter.of(full + " "))
                .withMessageContainingAll("65537", "65536");
    }

    private static Message tagged(String tag) {
        return Message.builder("t").tag(tag).build();
    }
}
