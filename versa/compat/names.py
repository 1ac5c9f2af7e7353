"""The public toolkit's recipe names that have no counterpart here, each with the nearest thing."""

_NO_REFERENCE_MOS = "distill_mos or dnsmos"
_EMOTION = "audio_judge with a list of emotions"
_EMBEDDING_DISTANCE = "discrete_speech"
NEAREST_TO_ABSENT = {
    **dict.fromkeys(("espnet_wer", "nemo_wer"), "hubert_wer"),
    "owsm_wer": "fwhisper_wer",
    **dict.fromkeys(
        ("nisqa", "sheet_ssqa", "scoreq_nr", "sigmos", "wvmos", "vqscore", "universa", "arecho"),
        _NO_REFERENCE_MOS,
    ),
    **dict.fromkeys(
        ("scoreq_ref", "nomad", "dpam_distance", "cdpam_distance"), _EMBEDDING_DISTANCE
    ),
    **dict.fromkeys(("noresqa", "noresqa_mos", "noresqa_score"), "squim_ref"),
    "se_snr": "squim_no_ref",
    **dict.fromkeys(("pam", "audiobox_aesthetics"), "fad or clap_score"),
    **dict.fromkeys(
        ("emotion", "emo2vec_similarity", "emo_vad", "w2v2_dimensional_emotion"), _EMOTION
    ),
    **dict.fromkeys(("asvspoof", "asvspoof_score"), "distill_mos, which rates naturalness only"),
    "singer": "speaker",
    **dict.fromkeys(("qwen2_audio_*", "qwen_omni_*"), "audio_judge with your own question"),
    # There, these run pseudo_mos with its default predictors, whichever of them is named.
    "plcmos": "pseudo_mos with predictor_types: [plcmos]",
    "utmos": "pseudo_mos with predictor_types: [utmos] and trust_remote_code: true",
}
