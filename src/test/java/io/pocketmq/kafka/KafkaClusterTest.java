package io.pocketmq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Map;
import org.junit.jupiter.api.Test;

/** What can be told without a cluster. Nothing here connects. */
final class KafkaClusterTest {
    private final KafkaCluster cluster = KafkaCluster.at("localhost:9092; localhost:9093");

    @Test
    void aSettingThatWouldWeakenForwardingIsRefused() {
        Map.<String, Object>of(
                        "acks",
                        1,
                        "enable.idempotence",
                        false,
                        "max.in.flight.requests.per.connection",
                        5,
                        "transactional.id",
                        "tx")
                .forEach((name, value) -> assertThatIllegalArgumentException()
                        .isThrownBy(() -> cluster.with(name, value))
                        .withMessageContaining(name));
    }

    @Test
    void aSettingThatKafkaRefusesFailsAtTheCallAndNotAsAnOutage() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cluster.with("linger.ms", "soon").forward(null))
                .withMessageContaining("linger.ms");
    }

    @Test
    void itsTextShowsNoSecret() {
        assertThat(cluster.with("acks", "ALL").with("ssl.key.password", "secret"))
                .hasToString("Kafka at localhost:9092,localhost:9093");
    }

    @Test
    void aPortOutOfRangeIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> KafkaCluster.at("localhost:90920"))
                .withMessageContaining("at most 65535");
    }
}
