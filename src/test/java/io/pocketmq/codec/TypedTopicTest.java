package io.pocketmq.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.junit.PocketMQExtension;
import io.pocketmq.message.Message;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(PocketMQExtension.class)
class TypedTopicTest {
    record Payment(long orderId, int cents) {}

    static final class PaymentCodec implements Codec<Payment> {
        @Override
        public byte[] encode(Payment payment) {
            return ByteBuffer.allocate(12)
                    .putLong(payment.orderId())
                    .putInt(payment.cents())
                    .array();
        }

        @Override
        public Payment decode(byte[] body) {
            ByteBuffer buffer = ByteBuffer.wrap(body);
            return new Payment(buffer.getLong(), buffer.getInt());
        }
    }

    private final TypedTopic<Payment> payments = TypedTopic.of("payments", new PaymentCodec());
    private final List<Payment> seen = new ArrayList<>();

    @Test
    void aHandlerGetsTheValueThatWasSent(TestMQ test) {
        PocketMQ mq = test.mq();
        mq.producer()
                .send(payments.message(new Payment(17, 1999)).key("order-17").build());
        mq.consumer("ledger")
                .subscribe(payments.name())
                .start(payments.handler((payment, delivery) -> seen.add(payment)));

        test.runUntilIdle();

        assertThat(seen).containsExactly(new Payment(17, 1999));
    }

    @Test
    void aBodyThatCannotBeDecodedIsADeadLetterAtOnceAndTheQueueMovesOn(TestMQ test) {
        PocketMQ mq = test.mq();
        mq.admin().createTopic("payments", 1);
        mq.producer().send(Message.builder("payments").body("junk").build());
        mq.producer().send(payments.message(new Payment(18, 5)).build());
        mq.consumer("ledger").subscribe("payments").start(payments.handler((value, delivery) -> seen.add(value)));

        test.runUntilIdle();

        assertThat(seen).containsExactly(new Payment(18, 5));
        assertThat(mq.admin().deadLetters("ledger", 10)).singleElement().satisfies(dead -> {
            assertThat(dead.attempts()).isEqualTo(1);
            assertThat(dead.cause()).contains("4 bytes in topic payments", "BufferUnderflowException");
            assertThat(dead.message().bodyAsString()).isEqualTo("junk");
        });
    }

    @Test
    void whatTheHandlerItselfThrowsIsRetried(TestMQ test) {
        PocketMQ mq = test.mq();
        mq.producer().send(payments.message(new Payment(17, 1)).build());
        mq.consumer("ledger").subscribe("payments").start(payments.handler((value, delivery) -> {
            if (delivery.attempt() == 1) {
                throw new IllegalArgumentException("not yet");
            }
            seen.add(value);
        }));

        test.advance(Duration.ofSeconds(2));

        assertThat(seen).hasSize(1);
        assertThat(mq.admin().deadLetters("ledger", 10)).isEmpty();
    }

    @Test
    void textIsRefusedInsteadOfAltered() {
        TypedTopic<String> notes = TypedTopic.of("notes", Codec.utf8());

        assertThat(notes.decode(notes.message("né 😀").build())).isEqualTo("né 😀");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> notes.message("\ud83d"))
                .withMessageContaining("cannot be encoded");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> notes.decode(
                        Message.builder("notes").body(new byte[] {-1}).build()))
                .withCauseInstanceOf(CharacterCodingException.class);
    }

    @Test
    void aNullValueOrABodyNestedTooDeepIsUndecodable() {
        TypedTopic<Integer> depths = TypedTopic.of("depths", new Codec<>() {
            @Override
            public byte[] encode(Integer depth) {
                return new byte[depth];
            }

            @Override
            public Integer decode(byte[] body) {
                return body.length == 0 ? null : descend(body.length);
            }

            private int descend(int levels) {
                return levels == 0 ? 0 : 1 + descend(levels - 1);
            }
        });

        assertThatIllegalArgumentException()
                .isThrownBy(() -> depths.decode(depths.message(0).build()))
                .withMessageContaining("returned null");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> depths.decode(depths.message(4_000_000).build()))
                .withCauseInstanceOf(StackOverflowError.class);
    }
}
