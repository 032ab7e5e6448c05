import unittest

from agent.masking import masking


class PartsOfSecrets(unittest.TestCase):
    def test_a_token_and_a_password_are_masked_by_themselves(self):
        mask = masking({"AUTH": "Bearer x7f-91k", "DB": "postgres://app:s3cr3t@db/main"})
        self.assertEqual(mask("Bearer? x7f-91k, s3cr3t"), "Bearer? ${AUTH}, ${DB}")

    def test_one_flag_of_several_stays(self):
        self.assertEqual(masking({"CFLAGS": "-O2 -march=v9"})("bad -march=v9"), "bad -march=v9")
