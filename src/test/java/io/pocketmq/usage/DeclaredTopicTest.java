package io.pocketmq.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.entry;

import io.pocketmq.TestMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.message.Message;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class DeclaredTopicTest {
    private static final Retention HOUR = Retention.ofAge(Duration.ofHours(1));
    private static final Retention DAY = Retention.ofAge(Duration.ofDays(1)).withMaxBytes(8 << 20);

    private final TestMQ test = TestMQ.create();

    @AfterEach
    void close() {
        test.close();
    }

    private Admin admin() {
        return test.mq().admin();
    }

    /** Declares the topic as an application does at its next start. */
    private void assertDeclaring(int queues, Retention retention, int expectedQueues, Retention expected) {
        test.powerCut();
        TopicInfo topic = admin().declareTopic("orders", queues, retention);

        assertThat(topic.queues()).isEqualTo(expectedQueues);
        assertThat(topic.retention()).isEqualTo(Optional.ofNullable(expected));
        assertThat(admin().topics()).containsExactly(topic);
    }

    @Test
    void aTopicFollowsItsDeclaration() {
        assertDeclaring(2, HOUR, 2, HOUR);
        assertDeclaring(8, DAY, 8, DAY);
        assertDeclaring(3, null, 3, null);
        assertThat(admin().topics().get(0).readableQueues()).isEqualTo(8);
    }

    @Test
    void aTopicThatASendCreatedIsResized() {
        test.mq().producer().send(Message.builder("orders").build());
        test.mq().store().flush();

        assertDeclaring(8, null, 8, null);
    }

    @Test
    void anOperatorsChangeStandsUntilItIsUndone() {
        assertDeclaring(2, HOUR, 2, HOUR);
        admin().resizeTopic("orders", 16);
        assertDeclaring(3, DAY, 16, DAY);
        admin().setRetention("orders", HOUR);
        assertDeclaring(3, DAY, 16, HOUR);
        assertDeclaring(3, null, 16, HOUR);

        admin().resizeTopic("orders", 3);
        admin().clearRetention("orders");

        assertDeclaring(5, DAY, 5, DAY);
    }

    @Test
    void aRefusedDeclarationChangesNothing() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().declareTopic("orders", 2, HOUR.withMaxBytes(1L << 40)))
                .withMessageContaining("over the store's byte budget");

        assertThat(admin().topics()).isEmpty();
    }

    @Test
    void theOverridesAreThoseThatAnOperatorHasSet() {
        test.mq().consumer("billing").subscribe("orders").start(delivery -> {});
        String id = admin().storeId();
        assertThat(admin().overrides()).isEmpty();

        Operator operator = (Operator) admin();
        operator.putSetting("maxBodyBytes", "100");
        operator.putSetting("readOnly", "false");
        operator.setRetriesEnabled("billing", false);
        operator.putGroup("shipping", new Operator.GroupSettings(false, true, RetryPolicy.none()));
        test.restart();

        assertThat(admin().overrides())
                .containsExactly(
                        entry("billing.retry", "off"),
                        entry("maxBodyBytes", "100"),
                        entry("shipping.consume", "off"),
                        entry("shipping.retry", RetryPolicy.none().toString()));
        assertThat(admin().storeId()).isEqualTo(id).matches("[0-9A-F]{16}");
    }
}
