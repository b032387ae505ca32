package io.pocketmq.chronicle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.codec.TypedTopic;
import io.pocketmq.message.Message;
import java.util.Arrays;
import net.openhft.chronicle.bytes.BytesMarshallable;
import org.junit.jupiter.api.Test;

public class MarshallableCodecTest {
    /** Marshalled by Chronicle's reflection. */
    public static final class Order implements BytesMarshallable {
        public String customer;
        public long cents;
    }

    static final class Hidden implements BytesMarshallable {
        String secret = "";
    }

    private final TypedTopic<Order> orders = TypedTopic.of("orders", MarshallableCodec.of(Order::new));

    @Test
    void aValueComesBackFromItsBodyWithNoJvmFlag() {
        Order order = order("Zoë ".repeat(1000));

        assertThat(orders.decode(orders.message(order).build()))
                .usingRecursiveComparison()
                .isEqualTo(order);
    }

    @Test
    void aBodyThatIsCutShortOrTooLongIsRefused() {
        byte[] whole = orders.message(order("Zoë")).build().body();
        for (int length = 0; length <= whole.length + 2; length++) {
            Message message =
                    Message.builder("orders").body(Arrays.copyOf(whole, length)).build();
            if (length != whole.length) {
                assertThatIllegalArgumentException()
                        .as("%d of %d bytes", length, whole.length)
                        .isThrownBy(() -> orders.decode(message))
                        .withMessageContaining("cannot be decoded");
            }
        }
    }

    @Test
    void aBodyThatClaimsAHugeTextIsRefused() {
        Message message = Message.builder("orders")
                .body(new byte[] {-1, -1, -1, -1, 7, 'a'})
                .build();

        assertThatIllegalArgumentException().isThrownBy(() -> orders.decode(message));
    }

    @Test
    void fieldsThatChronicleCannotReachAreExplained() {
        TypedTopic<Hidden> hidden = TypedTopic.of("hidden", MarshallableCodec.of(Hidden::new));

        assertThatIllegalArgumentException()
                .isThrownBy(() -> hidden.message(new Hidden()))
                .withMessageContaining("make the class and its fields public");
    }

    private static Order order(String customer) {
        Order order = new Order();
        order.customer = customer;
        order.cents = 1999;
        return order;
    }
}
