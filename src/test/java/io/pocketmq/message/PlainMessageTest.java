package io.pocketmq.message;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.TestMQ;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.payload.Payload;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A message with only a key, a tag and a body is encoded by a shorter way, and can reach a handler with no copy. */
class PlainMessageTest {
    @Test
    void itReadsBackFromItsBytesAsItWasBuilt() {
        for (String key :
                Arrays.asList(null, "", "k", "order-17", "\u007f", "\u0080", "caf\u00e9", "\u0141", "k".repeat(1024))) {
            for (String tag : Arrays.asList(null, "t", "a*b", "in transit", "pay\u00e9", "t".repeat(255))) {
                for (int size : new int[] {0, 1, 4096, 4097}) {
                    byte[] body = "b".repeat(size).getBytes(UTF_8);
                    Payload built = ApiAccess.payload(
                            Message.builder("t").key(key).tag(tag).body(body).build());

                    Payload read = new Payload(built.array(), 0, built.length());

                    assertThat(read.key()).isEqualTo(key);
                    assertThat(read.tag()).isEqualTo(tag);
                    assertThat(read.tagHash()).isEqualTo(tag == null ? 0 : tag.hashCode());
                    assertThat(read.body()).isEqualTo(body).isEqualTo(built.body());
                    assertThat(read.hasKey()).isEqualTo(built.hasKey());
                    assertThat(read.keyHash()).isEqualTo(built.keyHash());
                }
            }
        }
    }

    @Test
    void aHandlersBufferIsTheBodyAloneAndCannotChangeIt() {
        List<StoredMessage> got = new ArrayList<>();
        byte[] body = {0, 0, 0, 7, 9};
        try (TestMQ test = TestMQ.create()) {
            test.mq().consumer("billing").subscribe("orders").start(delivery -> got.add(delivery.message()));
            for (int i = 0; i < 2; i++) {
                test.mq()
                        .producer()
                        .send(Message.builder("orders")
                                .key("k")
                                .tag("paid")
                                .body(body)
                                .build());
                test.runUntilIdle();
            }
        }
        body[3] = 8;

        assertThat(got).hasSize(2).allSatisfy(message -> {
            ByteBuffer buffer = message.bodyBuffer();
            assertThat(buffer.capacity()).isEqualTo(5);
            assertThat(buffer.getInt()).isEqualTo(7);
            assertThat(buffer.hasArray()).isFalse();
            assertThatThrownBy(() -> buffer.put(0, (byte) 1)).isInstanceOf(ReadOnlyBufferException.class);
            assertThat(message.bodyBuffer().remaining()).isEqualTo(5);
        });
    }
}
