package io.pocketmq.rocketmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.RocketClients;
import io.pocketmq.endpoint.RocketMQEndpoint;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class RocketMessagesTest {
    private static final MessageId ID = MessageId.parse("0123456789ABCDEF0123456789ABCDEF");

    private static MessageExt encode(Message.Builder builder) {
        Message message = builder.build();
        return RocketMessages.encode(message.topic(), ID, message);
    }

    private static void assertRefused(Message.Builder builder, String reason) {
        assertThatIllegalArgumentException().isThrownBy(() -> encode(builder)).withMessageContaining(reason);
    }

    /** Passes the properties through the text that RocketMQ stores them as. */
    private static MessageExt stored(MessageExt wire) {
        MessageAccessor.setProperties(
                wire,
                MessageDecoder.string2messageProperties(MessageDecoder.messageProperties2String(wire.getProperties())));
        return wire;
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "\0", " ", "text"})
    void aBodyComesBackTheSameEvenIfItIsEmpty(String body) {
        Message.Builder message =
                Message.builder("t").key(" ").tag("x").property("a", " ").body(body);
        MessageExt wire = stored(encode(message));
        assertThat(wire.getBody()).isNotEmpty();
        assertThat(RocketMessages.content(wire)).isEqualTo(message.build());
        assertThat(RocketMessages.id(wire)).isEqualTo(ID);
    }

    @Test
    void whatRocketMQWouldDropOrMisreadIsRefused() {
        assertRefused(Message.builder("t").key(""), "key is empty");
        assertRefused(Message.builder("t").deduplicationId("id"), "RocketMQ stores every send");
        assertRefused(Message.builder("t").timeToLive(Duration.ofMinutes(1)), "has a time to live");
        assertRefused(Message.builder("t").property("note", ""), "\"note\" is empty");
        assertRefused(Message.builder("t").property("note", "a\2DELAY\1" + 3), "separators");
        assertRefused(Message.builder("t").property("DELAY", "3"), "\"DELAY\" for itself");
        assertRefused(Message.builder("t").property("__SHARDINGKEY", "k"), "for itself");
        assertRefused(Message.builder("t").property("p", "x".repeat(29_000)), "over the limit of 28672");
        assertRefused(Message.builder("t").body(new byte[(4 << 20) + 1]), "over the limit of 4194304");
        assertRefused(Message.builder("a.b"), "has a dot");
        assertRefused(Message.builder("TBW102"), "for itself");
        assertRefused(Message.builder("%RETRY%g"), "for itself");
    }

    @Test
    void anIdOfAnotherLengthIsHashedTheSameWayEveryTime() {
        Function<String, MessageId> idOf = unique -> {
            MessageExt wire = new MessageExt();
            RocketMessages.put(wire, MessageConst.PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX, unique);
            return RocketMessages.id(wire);
        };
        assertThat(idOf.apply("01" + ID)).isEqualTo(idOf.apply("01" + ID)).isNotEqualTo(idOf.apply("02" + ID));
    }

    @Test
    void aRetryRemembersTheFirstCopyAndForgetsItsTimer() {
        MessageExt failed = encode(Message.builder("t"));
        failed.setDeliverTimeMs(1234);
        RocketMessages.History history = new RocketMessages.History(2, 3, 17, 1_000);

        MessageExt retry = stored(RocketMessages.retry(failed, "g", history, Duration.ZERO));

        assertThat(RocketMessages.history(retry, 0)).isEqualTo(history);
        assertThat(retry.getDeliverTimeMs()).isZero();
        assertThat(RocketMessages.id(retry)).isEqualTo(ID);
    }

    @Test
    void whatAClientSentThroughTheEndpointIsForwardedAsItWasSent() throws Exception {
        try (PocketMQ mq = PocketMQ.builder().open();
                RocketMQEndpoint endpoint = RocketMQEndpoint.builder()
                        .delayLevels(Duration.ofMillis(1))
                        .start(mq);
                RocketClients clients = new RocketClients(endpoint.address())) {
            mq.admin().createTopic("orders", 1);
            byte[] body = "42 EUR ".repeat(2000).getBytes(UTF_8);
            var sent = new org.apache.rocketmq.common.message.Message("orders", "paid", "a b", 7, body.clone(), true);
            sent.setDelayTimeLevel(1);
            sent.putUserProperty("region", "eu");
            clients.producer().send(sent);
            StoredMessage stored = mq.consumer("out")
                    .subscribe("orders")
                    .pull()
                    .poll(1, Duration.ofSeconds(60))
                    .get(0);

            MessageExt wire = RocketMessages.encode("orders", stored.id(), stored);

            assertThat(List.of(
                            wire.getTags(),
                            wire.getKeys(),
                            wire.getUserProperty("region"),
                            wire.getFlag(),
                            wire.getDelayTimeLevel()))
                    .containsExactly("paid", "a b", "eu", 7, 0);
            assertThat(wire.getBody()).isEqualTo(body);
        }
    }
}
