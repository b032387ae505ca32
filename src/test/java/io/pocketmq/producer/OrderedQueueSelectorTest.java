package io.pocketmq.producer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.message.Message;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OrderedQueueSelectorTest {
    @ParameterizedTest
    @CsvSource({
        "21, -973932308, 0",
        "foobar, -790332482, 6",
        "abc, 479470107, 3",
        "a-little-bit-long-string, -985981536, 8",
        "a-little-bit-longer-string, -1486304829, 11",
        "lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8, -58897971, 5",
        "'', 275646681, 9"
    })
    void murmur2PlacesKafkasVectors(String key, int hash, int queueOfTwelve) {
        OrderedQueueSelector selector = OrderedQueueSelector.murmur2();

        assertThat(selector.queueFor(key, Integer.MAX_VALUE)).isEqualTo(hash & Integer.MAX_VALUE);
        assertThat(selector.queueFor(key, 12)).isEqualTo(queueOfTwelve);
        assertThat(selector.select(Message.builder("t").key(key).build(), 12)).isEqualTo(queueOfTwelve);
    }

    @Test
    void murmur2AgreesWithKafkasClientOnTextOfAnyScript() {
        Random random = new Random(1);
        for (int i = 0; i < 1000; i++) {
            String key = new String(random.ints(i % 20, 1, 0x900).toArray(), 0, i % 20);

            assertThat(OrderedQueueSelector.murmur2().queueFor(key, 4096))
                    .isEqualTo(Utils.toPositive(Utils.murmur2(key.getBytes(StandardCharsets.UTF_8))) % 4096);
        }
    }

    @ParameterizedTest
    @CsvSource({"abc, 8, 2", "foobar, 8, 3", "order-1, 8, 6", "polygenelubricants, 7, 2"})
    void javaHashPlacesKeysAsRocketMQDoesEvenAtTheLowestHash(String key, int queues, int expected) {
        assertThat(OrderedQueueSelector.javaHash().queueFor(key, queues)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"17, 1", "-1, 7", "+8, 0", "' 009 ', 1", "100000000000000000000000003, 3"})
    void numericTakesAWholeNumberOfAnySizeOrSign(String key, int expected) {
        assertThat(OrderedQueueSelector.numeric().queueFor(key, 8)).isEqualTo(expected);
    }

    @Test
    void aMessageWithoutAKeyGoesAnywhereUnlessThereIsOneOrder() {
        Message keyless = Message.builder("t").build();

        assertThat(OrderedQueueSelector.numeric().select(keyless, 3)).isBetween(0, 2);
        assertThat(OrderedQueueSelector.singleQueue().select(keyless, 4096)).isZero();
        assertThat(OrderedQueueSelector.singleQueue().queueFor("abc", 4096)).isZero();
    }

    @Test
    void aBadKeyOrQueueCountIsRefusedWithTheValue() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> OrderedQueueSelector.numeric().queueFor("1.5", 8))
                .withMessageContaining("\"1.5\"");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> OrderedQueueSelector.murmur2().queueFor(null, 8))
                .withMessageContaining("key");
        for (String key : new String[] {"k", null}) {
            for (int count : List.of(0, -1)) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> OrderedQueueSelector.murmur2()
                                .select(Message.builder("t").key(key).build(), count))
                        .withMessageContaining("queue count is " + count);
            }
        }
    }
}
