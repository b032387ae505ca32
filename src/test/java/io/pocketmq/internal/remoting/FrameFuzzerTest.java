package io.pocketmq.internal.remoting;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

final class FrameFuzzerTest {
    @Test
    void damagedFramesAreReadOrRefusedCleanly() throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        FrameCodec.write(
                out,
                Frame.of(RequestCode.SEND, "b", "orders", "i", "TAGS\u0001a|b\u0002k\u0001\"é\\")
                        .withBody(new byte[9]));
        FrameCodec.write(
                out,
                Frame.json(Map.of("consumerDataSet", List.of(Map.of("groupName", "g", "n", 1.5))))
                        .withRemark("why"));
        assertThat(FrameFuzzer.check(out.toByteArray())).isEqualTo(2);
        Random random = new Random(19);
        Set<Integer> counts = new HashSet<>();

        for (int i = 0; i < 5000; i++) {
            byte[] bytes = out.toByteArray();
            for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            }
            FrameFuzzer.fuzzerTestOneInput(bytes);
            counts.add(FrameFuzzer.check(bytes));
        }

        assertThat(counts).containsExactlyInAnyOrder(0, 1, 2);
    }
}
