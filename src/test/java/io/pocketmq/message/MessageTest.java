package io.pocketmq.message;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.NullAndEmptySource;
import org.junit.jupiter.params.provider.ValueSource;

class MessageTest {
    @Test
    void everyPartComesBackAsItWasGiven() {
        Message message = Message.builder("a.b-c_%|9")
                .key("ключ\0😀")
                .tag("paid in €")
                .property("z", "")
                .property("a b", "=\n")
                .body("тело")
                .build();

        assertThat(message.topic()).isEqualTo("a.b-c_%|9");
        assertThat(message.key()).isEqualTo("ключ\0😀");
        assertThat(message.tag()).isEqualTo("paid in €");
        assertThat(message.properties()).containsExactly(entry("z", ""), entry("a b", "=\n"));
        assertThat(message.property("missing")).isNull();
        assertThat(message.bodyAsString()).isEqualTo("тело");
        assertThat(message.bodyLength()).isEqualTo(8);
        assertThat(message.toBuilder().build()).isEqualTo(message).hasSameHashCodeAs(message);
    }

    @Test
    void anEmptyKeyIsAKeyButAnEmptyTagIsNoTag() {
        Message message = Message.builder("t").key("").tag("").build();

        assertThat(message.key()).isEmpty();
        assertThat(message.tag()).isNull();
        assertThat(message.body()).isEmpty();
        assertThat(message).isNotEqualTo(Message.builder("t").build());
    }

    @Test
    void aMessageCannotBeChangedOnceBuilt() {
        byte[] body = {1, 2};
        Message.Builder builder = Message.builder("t").property("a", "1").body(body);
        Message message = builder.build();

        body[0] = 9;
        message.body()[1] = 9;
        builder.property("a", "2");

        assertThat(message.body()).containsExactly(1, 2);
        assertThat(message.property("a")).isEqualTo("1");
        assertThatThrownBy(() -> message.properties().clear()).isInstanceOf(UnsupportedOperationException.class);
    }

    @Test
    void aBufferGivesItsRemainingBytesAndKeepsItsPosition() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(4)
                .put(new byte[] {1, 2, 3, 4})
                .position(1)
                .limit(3);

        assertThat(Message.builder("t").body(buffer).build().body()).containsExactly(2, 3);
        assertThat(buffer.position()).isEqualTo(1);
    }

    @Test
    void theOrderOfPropertiesDoesNotAffectEquality() {
        Message one = Message.builder("t").property("a", "1").property("b", "2").build();
        Message other =
                Message.builder("t").property("b", "2").property("a", "1").build();

        assertThat(one).isEqualTo(other).hasSameHashCodeAs(other);
    }

    @Test
    void limitsCountBytesAndAreExact() {
        String key = "é".repeat(512);
        String tag = "€".repeat(85);
        String value = "é".repeat(16_383);
        Message largest = Message.builder("t".repeat(127))
                .key(key)
                .tag(tag)
                .property("ab", value)
                .build();

        assertThat(largest.key()).isEqualTo(key);
        assertThat(largest.tag()).isEqualTo(tag);
        assertThat(largest.property("ab")).isEqualTo(value);
        assertRefused(b -> b.key(key + "x"), "key", "1025", "1024");
        assertRefused(b -> b.tag(tag + "x"), "tag", "256", "255");
        assertRefused(b -> b.property("ab", value).property("c", ""), "properties", "32769", "32768");
        assertRefused(b -> b.body(new byte[(64 << 20) + 1]), "body", "67108865", "67108864");
        assertRefused(b -> Message.builder("t".repeat(128)), "128", "127");
    }

    @ParameterizedTest
    @NullAndEmptySource
    @ValueSource(strings = {"a b", "a/b", "a@b", "é", "a\n"})
    void aTopicNameOutsideTheAlphabetIsRefused(String topic) {
        assertRefused(b -> Message.builder(topic), "topic name");
    }

    @ParameterizedTest
    @ValueSource(strings = {"*", "a|b", " a", "a ", "a\tb", "a\u0085b"})
    void aTagThatNoFilterCouldNameIsRefused(String tag) {
        assertRefused(b -> b.tag(tag), "The tag");
    }

    @ParameterizedTest
    @NullAndEmptySource
    @ValueSource(strings = {" ", "TAGS", "KEYS"})
    void aBlankOrReservedPropertyNameIsRefused(String name) {
        assertRefused(b -> b.property(name, "v"), "property name");
    }

    @Test
    void halfASurrogatePairIsRefusedWhereverItIs() {
        for (String broken : List.of("a\ud83d", "\ude00a", "\ude00\ud83d")) {
            assertRefused(b -> b.key(broken), "key", "Unicode");
            assertRefused(b -> b.tag(broken), "tag", "Unicode");
            assertRefused(b -> b.property(broken, "v"), "property name", "Unicode");
            assertRefused(b -> b.property("p", broken), "property value", "Unicode");
            assertRefused(b -> b.body(broken), "body", "Unicode");
        }
    }

    @Test
    void aDelayRunsFromZeroToTenYearsAndReplacesAnInstant() {
        Duration tenYears = Duration.ofDays(3653);
        Message delayed =
                Message.builder("t").deliverAt(Instant.EPOCH).delay(tenYears).build();
        Message timed = delayed.toBuilder().deliverAt(Instant.EPOCH).build();

        assertThat(delayed.delay()).isEqualTo(tenYears);
        assertThat(delayed.deliverAt()).isNull();
        assertThat(timed.delay()).isNull();
        assertThat(timed.deliverAt()).isEqualTo(Instant.EPOCH);
        assertThat(Message.builder("t").delay(Duration.ZERO).build().delay()).isNull();
        assertRefused(b -> b.delay(tenYears.plusNanos(1)), "10 years");
        assertRefused(b -> b.delay(Duration.ofNanos(-1)), "zero");
        assertRefused(b -> b.delay(Duration.ofSeconds(Long.MAX_VALUE)), "10 years");
    }

    @ParameterizedTest
    @CsvSource({"-1,", "0,", "1,PT1S", "4,PT30S", "5,PT1M", "14,PT10M", "15,PT20M", "17,PT1H", "18,PT2H", "19,PT2H"})
    void delayLevelsAreRocketMQs(int level, Duration delay) {
        assertThat(Message.builder("t").delayLevel(level).build().delay()).isEqualTo(delay);
    }

    @Test
    void theTextFormEscapesTheKeyAndLeavesOutTheBody() {
        assertThat(Message.builder("t").key("a\nb").body("secret").build().toString())
                .doesNotContain("\n", "secret")
                .contains("6 bytes");
    }

    private static void assertRefused(UnaryOperator<Message.Builder> step, String... words) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> step.apply(Message.builder("t")).build())
                .withMessageContainingAll(words);
    }
}
