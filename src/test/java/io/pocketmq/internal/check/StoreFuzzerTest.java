package io.pocketmq.internal.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.check.StoreFuzzer.Original;
import io.pocketmq.internal.check.StoreFuzzer.Outcome;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.payload.LittleEndian;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class StoreFuzzerTest {
    @Test
    void theUneditedStoreIsSoundAndReplaysEveryKindOfRecord() {
        long checkpoint = Original.IMAGE.entrySet().stream()
                .filter(file -> file.getKey().endsWith(".ckpt"))
                .mapToLong(file -> LittleEndian.getLong(file.getValue(), 16))
                .max()
                .orElseThrow();

        assertThat(StoreFuzzer.run(new byte[0])).isEqualTo(Outcome.SOUND);
        assertThat(RecordKind.values())
                .allMatch(kind -> Original.PARTS.stream()
                        .anyMatch(part ->
                                part.is(kind, Original.IMAGE.get(part.file())) && part.position() >= checkpoint));
    }

    @Test
    void repairingAnUneditedPartGivesTheChecksumThatTheEngineWrote() {
        for (Part part : Original.PARTS) {
            byte[] bytes = Original.IMAGE.get(part.file()).clone();
            part.repair(bytes);
            assertThat(bytes).as("%s", part).isEqualTo(Original.IMAGE.get(part.file()));
        }
    }

    @Test
    void randomEditsGiveOnlyTypedErrorsAndAlwaysSalvageToASoundStore() {
        SplittableRandom random = new SplittableRandom(5);
        Set<Outcome> seen = EnumSet.noneOf(Outcome.class);
        for (int run = 0; run < 200; run++) {
            byte[] input = new byte[StoreFuzzer.EDIT_BYTES * random.nextInt(1, 4)];
            random.nextBytes(input);
            try {
                seen.add(StoreFuzzer.run(input));
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("The input was " + HexFormat.of().formatHex(input), e);
            }
        }
        assertThat(seen).containsExactly(Outcome.values());
    }
}
